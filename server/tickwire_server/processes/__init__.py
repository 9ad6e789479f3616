"""The supervisor, and what it shares with the processes beneath it."""
