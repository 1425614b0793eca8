"""What all conversations share."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from dsh_telegram.chat.voice import Transcriber
from dsh_telegram.config.jobs import Permission
from dsh_telegram.config.settings import Settings
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.harness.client import Harness
from dsh_telegram.health import Health
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.api import Api


@dataclass(frozen=True)
class Role:
    """What sets a scheduled job's conversation apart from a person's."""

    permission: Permission
    label: str | None = None
    on_outcome: Callable[[str], None] = lambda outcome: None

    @property
    def unattended(self) -> bool:
        return self.label is not None


@dataclass(frozen=True)
class AgentTool:
    """A tool that the bridge offers to the agent in people's conversations."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[Address, dict[str, Any]], Awaitable[str]]


@dataclass
class Services:
    settings: Settings
    store: Store
    spool: Spool
    api: Api
    access: Access
    sender: Sender
    harness: Harness
    health: Health
    transcriber: Transcriber
    tasks: asyncio.TaskGroup
    started_at: float = field(default_factory=time.time)
    tools: dict[str, AgentTool] = field(default_factory=dict)
    job_role: Callable[[str], Role] = lambda job_id: Role("read-only", job_id)
    # Tools may have added a skill; and with presets, skills are known only through an open session.
    on_skills_may_differ: Callable[[], None] = lambda: None
    # DSH has one thread. Opened all at once, many sessions would all be ready last.
    opening: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    chats_without_drafts: set[int] = field(default_factory=set)
