"""The ways in: thin asyncio adapters over the sessions."""
