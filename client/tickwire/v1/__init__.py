"""The protocol: the generated stubs, and `options`, `spaces` and `tensor` to fill and read them."""
