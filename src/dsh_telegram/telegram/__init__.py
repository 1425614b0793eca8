"""The Bot API: calls, errors, updates, who is allowed, and the rate budget."""
