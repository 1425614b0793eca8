"""Markdown to Telegram text and entities, and splitting. Pure functions."""
