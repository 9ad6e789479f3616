"""Named worlds, in which each player is a session of its own: a seat."""
