"""Unity's ML-Agents: the bridge behind `tickwire mlagents`, and its `.demo` files."""

from tickwire.mlagents._demo import write_demo

__all__ = ["write_demo"]
