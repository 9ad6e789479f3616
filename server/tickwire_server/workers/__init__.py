"""The processes that hold agents, and the plain-data commands that drive them."""
