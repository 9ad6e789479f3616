"""The protocol: generated stubs, and what client and server share.

The stubs, `options`, `spaces` and `tensor` are public. The other modules may change.
"""
