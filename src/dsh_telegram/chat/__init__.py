"""A conversation: its queue, its turns, the live message, commands, cards and attachments."""
