"""The Tickwire server. Run it with `tickwire serve`; nothing in here is public."""
