"""Batches of agents that clients own. Nothing here knows a transport."""
