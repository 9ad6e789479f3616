"""Gymnasium wrappers for Tickwire environments."""
