"""The life of one bridge: its lock, its store, and its end."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import filelock

from dsh_telegram import posix, wording
from dsh_telegram.assembly import Bridge, Runtime
from dsh_telegram.config.credentials import Credentials, check_job_chats
from dsh_telegram.config.secrets import mask
from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.errors import ConfigError, Fatal, first_cause
from dsh_telegram.store import Store, database_path
from dsh_telegram.store.database import StoreError
from dsh_telegram.telegram.api import Api
from dsh_telegram.telegram.errors import TelegramError

log = logging.getLogger(__name__)

SETTLED_AFTER_SECONDS = 60
_LAST_SENDS_SECONDS = 2
# Another command may hold it for an instant, to see whether a bridge runs.
_LOCK_SECONDS = 0.1


@dataclass(frozen=True)
class Control:
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    listening: asyncio.Event = field(default_factory=asyncio.Event)


class _Stop(Exception):
    """Ends the task group."""


@contextlib.contextmanager
def sole_owner(settings: Settings) -> Iterator[None]:
    """Hold the data folder's lock. The system releases it however the process ends."""
    lock = filelock.FileLock(settings.lock_path, timeout=_LOCK_SECONDS, mode=0o600)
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


def is_running(settings: Settings) -> bool:
    return posix.is_locked(settings.lock_path)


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
            started, store.languages.for_all = time.monotonic(), settings.language
            # Before the first poll: after a week, Telegram may use an old update's id again.
            store.prune(time.time())
            bridge = None
            try:
                async with asyncio.TaskGroup() as tasks:
                    bridge = Bridge(settings, credentials, store, api, Tasks(tasks))
                    bridge.start(runtime, on_listening=control.listening.set)
                    await control.stop.wait()
                    log.info("Stopping.")
                    # A send that is cut off would come again after the restart, as a possible repeat.
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(bridge.wind_down(), _LAST_SENDS_SECONDS)
                    raise _Stop
            except ExceptionGroup as group:
                error = first_cause(group)
                # Not right after a start, or a service that keeps restarting would keep saying it.
                if isinstance(error, StoreError) and time.monotonic() - started > SETTLED_AFTER_SECONDS:
                    with speaking_to(store, credentials.users[0]):
                        await _last_word(api, credentials, error)
                if not isinstance(error, _Stop):
                    raise error from None
            finally:
                if bridge:
                    await bridge.sandbox.shut()
                    await asyncio.to_thread(bridge.keeper.end_all)
                    await asyncio.to_thread(bridge.keeper.close)


async def _last_word(api: Api, credentials: Credentials, error: Fatal) -> None:
    """The one message that bypasses the outbox, which is what has failed."""
    with contextlib.suppress(TelegramError):
        params = {"chat_id": credentials.users[0], "text": wording.problems.bridge_stopped(str(error))}
        await api.call("sendMessage", params, _LAST_SENDS_SECONDS)
