"""Builds the parts, and runs them in one task group."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Any

import filelock

from dsh_telegram import diagnostics, posix, schedule, wording
from dsh_telegram.chat.replies import render_markdown
from dsh_telegram.chat.router import Router
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.voice import Transcriber
from dsh_telegram.config.credentials import Credentials, check_job_chats
from dsh_telegram.config.secrets import mask
from dsh_telegram.config.settings import Settings
from dsh_telegram.delivery.poller import Poller
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.errors import ConfigError, Fatal, first_cause
from dsh_telegram.harness.client import Harness
from dsh_telegram.health import Health
from dsh_telegram.store import Store, database_path
from dsh_telegram.store.database import StoreError
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.api import Api
from dsh_telegram.telegram.errors import TelegramError

log = logging.getLogger(__name__)

# Keeps the harness supplied with a link: by running the bundled DSH, or from the DSH that ran us.
Runtime = Callable[[Settings, Harness, Health], Coroutine[Any, Any, None]]

SETTLED_AFTER_SECONDS = 60
_LAST_SENDS_SECONDS = 2
_HOUSEKEEPING_SECONDS = 3600


@dataclass(frozen=True)
class Control:
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    listening: asyncio.Event = field(default_factory=asyncio.Event)


class _Stop(Exception):
    """Ends the task group."""


@contextlib.contextmanager
def sole_owner(settings: Settings) -> Iterator[None]:
    """Hold the data folder's lock. The system releases it however the process ends."""
    lock = filelock.FileLock(settings.data_dir / "lock", blocking=False, mode=0o600)
    try:
        posix.make_private_folder(settings.data_dir)
        lock.acquire()
    except filelock.Timeout:
        raise Fatal(
            f"Another dsh-telegram is already running on {settings.data_dir}, perhaps as a service or "
            "a DSH plugin. Stop it first, or give this one its own dataDir and bot."
        ) from None
    except OSError as error:
        raise ConfigError(
            f"{settings.source}: dataDir: cannot use {settings.data_dir}: {error.strerror}."
        ) from None
    try:
        yield
    finally:
        lock.release()


def make_workspace(settings: Settings) -> None:
    try:
        settings.cwd.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(
            f"{settings.source}: cwd: cannot make the folder {settings.cwd}: {error.strerror}."
        ) from None


async def run(settings: Settings, credentials: Credentials, runtime: Runtime, control: Control) -> None:
    """Run the bridge until it is told to stop."""
    mask.add_settings(settings)
    check_job_chats(settings, credentials)
    make_workspace(settings)
    with (
        sole_owner(settings),
        contextlib.closing(Store(database_path(settings.data_dir, credentials.bot_id))) as store,
    ):
        async with Api(settings, credentials.bot_token) as api:
            started = time.monotonic()
            # Before the first poll: after a week, Telegram may use an old update's id again.
            store.prune(time.time())
            try:
                async with asyncio.TaskGroup() as tasks:
                    await _serve(settings, credentials, runtime, control, store, api, tasks)
            except ExceptionGroup as group:
                error = first_cause(group)
                # Not right after a start, or a service that keeps restarting would keep saying it.
                if isinstance(error, StoreError) and time.monotonic() - started > SETTLED_AFTER_SECONDS:
                    await _last_word(api, credentials, error)
                if not isinstance(error, _Stop):
                    raise error from None


async def _serve(
    settings: Settings,
    credentials: Credentials,
    runtime: Runtime,
    control: Control,
    store: Store,
    api: Api,
    tasks: asyncio.TaskGroup,
) -> None:
    health = Health()
    harness = Harness(settings, credentials.bot_id)
    access = Access(credentials.users, credentials.groups, store.conversations.moved_chats())
    spool = Spool(settings.data_dir / f"files-{credentials.bot_id}")
    sender = Sender(api, store, spool, access, health, tasks)
    services = Services(
        settings, store, spool, api, access, sender, harness, health, Transcriber(settings), tasks
    )
    router = Router(services, credentials.bot_id)
    poller = Poller(api, store, access, sender, health)

    polling = tasks.create_task(poller.run(router.route))
    tasks.create_task(runtime(settings, harness, health))
    tasks.create_task(_introduce(services, poller, router, control))
    if settings.enable_schedules:
        schedule.install(services, router)
    elif settings.jobs:
        log.warning("The settings have jobs, but none will run until enableSchedules is true.")
    router.recover()
    sender.start()
    for job in (
        router.menu.run(),
        services.transcriber.run(),
        diagnostics.keep_writing(services),
        _keep_house(services),
    ):
        tasks.create_task(job)

    await control.stop.wait()
    log.info("Stopping.")
    polling.cancel()
    router.wind_down()
    # A send that is cut off would come again after the restart, as a possible repeat.
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(sender.drained(), _LAST_SENDS_SECONDS)
    raise _Stop


async def _introduce(services: Services, poller: Poller, router: Router, control: Control) -> None:
    settings, harness = services.settings, services.harness
    name = (await poller.persist("getMe", {}))["username"]
    router.begin(name)
    control.listening.set()
    log.info("Listening as @%s to %s.", name, wording.count(len(services.access.users), "user"))
    render_markdown("Loads *the* parser while DSH starts.")
    await harness.ready.wait()
    services.health.changed.set()
    log.info(
        "Workspace %s (%s), model %s.", settings.cwd, settings.permission_preset, harness.rules.default.route
    )
    if not harness.sandbox:
        log.warning("Sandbox: %s.", wording.NO_SANDBOX)


async def _keep_house(services: Services) -> None:
    store = services.store
    while True:
        while store.prune(time.time()):
            await asyncio.sleep(0.05)
        services.spool.sweep(keep=store.outbox.files() | store.inbox.files())
        await asyncio.sleep(_HOUSEKEEPING_SECONDS)


async def _last_word(api: Api, credentials: Credentials, error: Fatal) -> None:
    """The one message that bypasses the outbox, which is what has failed."""
    with contextlib.suppress(TelegramError):
        params = {"chat_id": credentials.users[0], "text": wording.bridge_stopped(str(error))}
        await api.call("sendMessage", params, _LAST_SENDS_SECONDS)
