"""What each turn did to a project's files, and taking it back. It knows nothing of git or Telegram."""
