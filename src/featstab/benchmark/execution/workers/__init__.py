"""The processes that run tasks: how they start, serve, keep fits apart and end."""
