"""The stored form of one agent."""
