"""What agents see: screen processing and stacking."""
