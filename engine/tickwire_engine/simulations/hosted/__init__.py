"""Any environment of Gymnasium's registry, as a simulation. One of its steps is a tick."""
