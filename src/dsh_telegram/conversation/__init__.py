"""A chat or topic: its queue, its DSH session, and the state that ties them together."""
