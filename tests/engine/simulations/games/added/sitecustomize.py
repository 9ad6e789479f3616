"""Put on a server's PYTHONPATH, this stands for the one line that a new game adds."""

from tickwire_engine.simulations import catalogue

catalogue.SIMULATIONS.append("corridor:Corridor")
