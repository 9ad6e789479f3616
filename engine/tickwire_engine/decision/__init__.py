"""When agents decide, and how their episodes open and end."""
