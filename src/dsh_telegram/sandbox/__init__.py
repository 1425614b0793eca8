"""The wall around the agent: what it sees, what it reaches, and what it leaves behind. It knows nothing of Telegram."""
