"""The protocol: generated stubs, and the codecs that client and server share."""
