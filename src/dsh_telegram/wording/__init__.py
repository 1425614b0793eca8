"""What the bridge says in a chat, in whole sentences. Words are looked up when they are used, never at import."""

from dsh_telegram.wording import (
    activity,
    asks,
    commands,
    delivery,
    diff,
    files,
    jobs,
    memory,
    problems,
    projects,
    queue,
    sandbox,
    sessions,
    status,
    turns,
    undo,
    usage,
)
from dsh_telegram.wording.language import brief

__all__ = [
    "activity",
    "asks",
    "brief",
    "commands",
    "delivery",
    "diff",
    "files",
    "jobs",
    "memory",
    "problems",
    "projects",
    "queue",
    "sandbox",
    "sessions",
    "status",
    "turns",
    "undo",
    "usage",
]
