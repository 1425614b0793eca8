"""What the bridge says in a chat, in whole sentences. Words are looked up when they are used, never at import."""

from dsh_telegram.wording import (
    asks,
    commands,
    delivery,
    files,
    jobs,
    problems,
    queue,
    sandbox,
    sessions,
    status,
    turns,
)
from dsh_telegram.wording.language import brief

__all__ = [
    "asks",
    "brief",
    "commands",
    "delivery",
    "files",
    "jobs",
    "problems",
    "queue",
    "sandbox",
    "sessions",
    "status",
    "turns",
]
