"""What each command and each button does."""
