"""Drive your own DeepSeek Harness agent from Telegram."""

__version__ = "0.1.0"
