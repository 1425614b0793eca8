"""What a chat sees: replies and cards, the live message, and a turn folded into its answer."""
