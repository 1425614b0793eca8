"""`dsh-telegram doctor`. It takes no lock, polls nothing and opens no session, so a running bridge is safe."""

import asyncio
import shlex
import tempfile
from argparse import Namespace
from pathlib import Path

from dsh_telegram import posix, wording
from dsh_telegram.config.credentials import Credentials, check_job_chats, load_credentials
from dsh_telegram.config.secrets import key_store, mask
from dsh_telegram.config.settings import Settings, load_settings
from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.poller import why_not_polling
from dsh_telegram.errors import Fatal, first_cause
from dsh_telegram.harness import process, profile
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import HarnessError
from dsh_telegram.harness.events import Failure
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.store import database_path
from dsh_telegram.store.database import inspect
from dsh_telegram.telegram import errors, polling
from dsh_telegram.telegram.api import Api
from dsh_telegram.telegram.proxy import without_login

_MODEL_SECONDS = 60


class Report:
    failures = 0

    def ok(self, subject: str, detail: str) -> None:
        print(mask(f"ok    {subject}: {detail}"), flush=True)

    def fail(self, subject: str, cause_and_cure: object) -> None:
        self.failures += 1
        print(mask(f"FAIL  {subject}: {cause_and_cure}"), flush=True)


def main(options: Namespace) -> int:
    report = Report()
    try:
        settings = load_settings(options.config)
        mask.add_settings(settings)
        report.ok("Settings", f"{settings.source}, time zone {settings.zone.key}")
    except Fatal as error:
        report.fail("Settings", error)
        return error.exit_code
    _check_modes(report, settings)
    if credentials := _check_credentials(report, settings):
        _check_database(report, settings, credentials)
        asyncio.run(_check_telegram(report, settings, credentials))
    asyncio.run(_check_sandbox(report, settings))
    asyncio.run(_check_runtime(report, settings))
    return 1 if report.failures else 0


def _check_modes(report: Report, settings: Settings) -> None:
    modes = {settings.data_dir: 700, key_store(settings): 600}
    loose = {path: mode for path, mode in modes.items() if path.exists() and not posix.is_private(path)}
    for path, mode in loose.items():
        report.fail("File modes", f"other users can read {path}. Run: chmod {mode} {shlex.quote(str(path))}")
    if not loose:
        report.ok("File modes", "private")


def _check_credentials(report: Report, settings: Settings) -> Credentials | None:
    try:
        credentials = load_credentials(settings)
        check_job_chats(settings, credentials)
    except Fatal as error:
        report.fail("Credentials", error)
        return None
    report.ok("Credentials", f"allowed users: {len(credentials.users)}; groups: {len(credentials.groups)}")
    return credentials


def _check_database(report: Report, settings: Settings, credentials: Credentials) -> None:
    path = database_path(settings.data_dir, credentials.bot_id)
    try:
        if path.exists():
            inspect(path)
            report.ok("Database", str(path))
    except Fatal as error:
        report.fail("Database", error)


async def _check_telegram(report: Report, settings: Settings, credentials: Credentials) -> None:
    async with Api(settings, credentials.bot_token) as api:
        route = "Proxy" if api.proxy else "Connection"
        try:
            name = await polling.identify(api)
        except errors.TelegramError as error:
            subjects = {errors.BadToken: "Token", errors.WebhookSet: "Webhook"}
            report.fail(subjects.get(type(error), route), why_not_polling(error))
            return
        report.ok(route, without_login(api.proxy) if api.proxy else "direct")
        report.ok("Token", f"@{name}")
        report.ok("Webhook", "none")


async def _check_sandbox(report: Report, settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with asyncio.TaskGroup() as tasks:
            sandbox = Sandbox(settings, Path(folder).resolve(), Tasks(tasks), lambda project, renamed: None)
            await sandbox.prove()
    if sandbox.problem:
        report.fail("Sandbox", wording.sandbox.unusable(sandbox.problem))
    elif settings.network == "open":
        report.ok(
            "Sandbox", f"{sandbox.back_end} kept a test command from a private file. The network is open."
        )
    else:
        report.ok("Sandbox", f"{sandbox.back_end} kept a test command from a private file and a local port")


async def _check_runtime(report: Report, settings: Settings) -> None:
    harness = Harness(settings, bot_id=0)
    running = asyncio.create_task(process.run_once(settings, harness))
    ready = asyncio.create_task(harness.ready.wait())
    await asyncio.wait([running, ready], return_when=asyncio.FIRST_COMPLETED)
    if running.done():
        ready.cancel()
        error = running.exception()
        cure = f"Check {profile.user_patch(settings)}, or reinstall the bridge."
        cause = first_cause(error) if error else f"{wording.problems.outage(running.result())} {cure}"
        return report.fail("Runtime", cause)
    report.ok("Runtime", f"DSH {harness.version}")
    model = harness.rules.default
    try:
        failure = await asyncio.wait_for(harness.try_model(model), _MODEL_SECONDS)
    except (TimeoutError, HarnessError) as error:
        failure = Failure("TIMEOUT" if isinstance(error, TimeoutError) else "UNKNOWN", None, str(error))
    if failure:
        report.fail("Model", f"{model.route}: {wording.turns.cause_and_cure(failure)} ({failure.message})")
    else:
        report.ok("Model", f"{model.route} answered a one-word test")
    await _check_servers(report, settings, harness)
    running.cancel()
    await asyncio.wait([running])
    return None


async def _check_servers(report: Report, settings: Settings, harness: Harness) -> None:
    names = [name for name, server in settings.mcp_servers.items() if not server.disabled]
    try:
        await asyncio.wait_for(harness.call("serversStarted"), _MODEL_SECONDS)
    except (TimeoutError, HarnessError):
        return report.fail(
            "MCP servers", f"one of {', '.join(names)} did not answer within {_MODEL_SECONDS} s"
        )
    for name in dict.fromkeys([*names, *harness.failing_servers]):
        if name in harness.failing_servers:
            report.fail("MCP server", wording.problems.server_fails(name, harness.failing_servers[name]))
        else:
            report.ok("MCP server", name)
    return None
