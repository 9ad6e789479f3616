"""From a socket up to one remote session: HTTP/2, reconnection, and decoding."""
