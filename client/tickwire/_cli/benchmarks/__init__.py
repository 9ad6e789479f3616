"""The benchmark behind `tickwire bench`."""
