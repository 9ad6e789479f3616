"""What the server keeps on disk, so that a killed process loses no session."""
