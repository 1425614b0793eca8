"""From a stored update to its handler, and from a message to work."""
