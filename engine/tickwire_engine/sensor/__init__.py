"""Pooling and stacking: from frames to observations."""
