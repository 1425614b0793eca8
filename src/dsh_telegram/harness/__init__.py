"""DSH: the process, the link to our plugin in it, and typed events."""
