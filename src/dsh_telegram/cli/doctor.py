"""`dsh-telegram doctor`. It takes no lock, polls nothing and opens no session, so a running bridge is safe."""

import asyncio
import shlex
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from dsh_telegram import app, diagnostics, posix, wording
from dsh_telegram.cli.output import say
from dsh_telegram.config.credentials import Credentials, check_job_chats, load_credentials
from dsh_telegram.config.environment import settings_from
from dsh_telegram.config.secrets import key_store, mask
from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.poller import why_not_polling
from dsh_telegram.errors import Fatal, first_cause
from dsh_telegram.harness import process, profile, windows
from dsh_telegram.harness.client import Harness, Trial
from dsh_telegram.harness.errors import HarnessError
from dsh_telegram.harness.events import Failure
from dsh_telegram.harness.launcher import Launcher
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.store import database_path
from dsh_telegram.store.database import inspect
from dsh_telegram.telegram import errors, polling
from dsh_telegram.telegram.api import Api
from dsh_telegram.telegram.proxy import without_login

_MODEL_SECONDS = 300
_SERVER_SECONDS = 60


class Report:
    failures = 0

    def ok(self, subject: str, detail: str) -> None:
        say(f"ok    {subject}: {detail}")

    def fail(self, subject: str, cause_and_cure: object) -> None:
        self.failures += 1
        say(f"FAIL  {subject}: {cause_and_cure}")


def main(options: Namespace) -> int:
    report = Report()
    try:
        settings = settings_from(options.config)
        mask.add_settings(settings)
        report.ok("Settings", f"{settings.source}, time zone {settings.zone.key}")
    except Fatal as error:
        report.fail("Settings", error)
        return error.exit_code
    report.ok("Workspace", f"{settings.cwd}{'' if settings.cwd.is_dir() else ', which does not exist yet'}")
    _check_modes(report, settings)
    if credentials := _check_credentials(report, settings):
        _check_database(report, settings, credentials)
        asyncio.run(_check_telegram(report, settings, credentials))
    _check_running(report, settings)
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
        for group in credentials.groups:
            await _check_group(report, api, group, credentials.bot_id)


async def _check_group(report: Report, api: Api, group: int, bot_id: int) -> None:
    subject = f"Group {group}"
    try:
        status = (await api.call("getChatMember", {"chat_id": group, "user_id": bot_id}))["status"]
        reads_all = status == "administrator" or (await api.call("getMe")).get("can_read_all_group_messages")
    except errors.ChatMoved as moved:
        return await _check_group(report, api, moved.new_id, bot_id)
    except errors.TelegramError as error:
        return report.fail(subject, f"the bot cannot see it ({error}). Add it to the group.")
    if status in ("left", "kicked"):
        return report.fail(subject, "the bot is not in it. Add it to the group.")
    if not reads_all:
        return report.fail(
            subject,
            "privacy mode keeps mentions from the bot. Make it an admin there; or send /setprivacy to @BotFather, "
            "choose Disable, and add the bot to the group again.",
        )
    return report.ok(subject, "the bot gets mentions")


def _check_running(report: Report, settings: Settings) -> None:
    """Only the bridge itself knows whether its polls get through."""
    if not app.is_running(settings):
        return report.ok("Bridge", "not running")
    if not (known := diagnostics.read(settings)):
        return report.ok("Bridge", "starting")
    problems = diagnostics.present_problems(known, time.time())
    for problem in problems:
        report.fail("Running bridge", problem)
    if not problems:
        report.ok(
            "Running bridge",
            f"version {known['versions']['bridge']}, last poll at {known['polling']['lastSuccess']}",
        )
    return None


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
    running = asyncio.create_task(process.run_once(Launcher(settings), harness))
    ready = asyncio.create_task(harness.ready.wait())
    await asyncio.wait([running, ready], return_when=asyncio.FIRST_COMPLETED)
    if running.done():
        ready.cancel()
        error = running.exception()
        cure = f"Check {profile.user_patch(settings)}, or reinstall the bridge."
        cause = first_cause(error) if error else f"{wording.problems.outage(running.result())} {cure}"
        return report.fail("Runtime", cause)
    report.ok("Runtime", f"DSH {harness.version}")
    await _check_model(report, harness)
    await _check_servers(report, settings, harness)
    running.cancel()
    await asyncio.wait([running])
    return None


async def _check_model(report: Report, harness: Harness) -> None:
    model = harness.rules.default
    try:
        trial = await asyncio.wait_for(harness.try_model(model), _MODEL_SECONDS)
    except (TimeoutError, HarnessError) as error:
        trial = Trial(Failure("TIMEOUT" if isinstance(error, TimeoutError) else "UNKNOWN", None, str(error)))
    if (window := await harness.window(model)) and window < windows.SMALLEST:
        return report.fail("Model", f"{model.route}: {windows.too_small(window)}")
    if trial.failure and trial.failure.code == "CONTEXT_WINDOW_EXCEEDED":
        cure = "Give the server a larger window, and say in contextWindow how large it is."
        return report.fail("Model", f"{model.route}: its window is too small for a first request. {cure}")
    if failure := trial.failure:
        return report.fail(
            "Model", f"{model.route}: {wording.turns.cause_and_cure(failure)} ({failure.message})"
        )
    if not trial.calls_tools:
        cure = "Choose a model that was trained for tools; llama.cpp also needs --jinja."
        return report.fail(
            "Model", f"{model.route} answers, but called no tool when asked to, so it can only talk. {cure}"
        )
    size = f", after a request of {trial.tokens:,} tokens" if trial.tokens else ""
    room = f", in a window of {window:,}" if window else ""
    return report.ok("Model", f"{model.route} called a tool{size}{room}")


async def _check_servers(report: Report, settings: Settings, harness: Harness) -> None:
    names = [name for name, server in settings.mcp_servers.items() if not server.disabled]
    try:
        await asyncio.wait_for(harness.call("serversStarted"), _SERVER_SECONDS)
    except (TimeoutError, HarnessError):
        return report.fail(
            "MCP servers", f"one of {', '.join(names)} did not answer within {_SERVER_SECONDS} s"
        )
    for name in dict.fromkeys([*names, *harness.failing_servers]):
        if name in harness.failing_servers:
            report.fail("MCP server", wording.problems.server_fails(name, harness.failing_servers[name]))
        else:
            report.ok("MCP server", name)
    return None
