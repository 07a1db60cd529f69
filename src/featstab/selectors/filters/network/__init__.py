"""The filter that gives connected lists on a network."""
