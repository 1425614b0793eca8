"""Builds the bridge's parts, from the bottom up, and starts their lasting tasks."""

import asyncio
import gc
import logging
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsh_telegram import diagnostics, wording
from dsh_telegram.commands import table
from dsh_telegram.commands.access import AccessCommands
from dsh_telegram.commands.memory import memory_tool
from dsh_telegram.commands.menu import Menu
from dsh_telegram.commands.models import ModelCommands
from dsh_telegram.commands.status import Status
from dsh_telegram.commands.undo import UndoCommands
from dsh_telegram.commands.usage import UsageCommands
from dsh_telegram.config.credentials import Credentials
from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import Tasks
from dsh_telegram.conversation.allowance import Allowance
from dsh_telegram.conversation.confinement import tell_of_disabled
from dsh_telegram.conversation.conversation import Surroundings
from dsh_telegram.conversation.moving import follow_moved_projects
from dsh_telegram.conversation.recovery import recover
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.skills import Skills
from dsh_telegram.delivery.courier import Courier
from dsh_telegram.delivery.poller import Poller
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.delivery.wire import Wire
from dsh_telegram.files import incoming
from dsh_telegram.files.incoming import Fetcher
from dsh_telegram.files.outgoing import Packer
from dsh_telegram.files.voice import Transcriber
from dsh_telegram.harness.client import Harness
from dsh_telegram.health import Health
from dsh_telegram.housekeeping import Housekeeping
from dsh_telegram.intake.messages import Messages
from dsh_telegram.intake.reading import Reader
from dsh_telegram.intake.router import Router
from dsh_telegram.people import People
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.schedule.book import JobBook
from dsh_telegram.schedule.commands import JobCommands
from dsh_telegram.schedule.reports import Reports
from dsh_telegram.schedule.scheduler import Scheduler
from dsh_telegram.schedule.tool import job_tool
from dsh_telegram.snapshots.keeper import Keeper
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.api import Api
from dsh_telegram.timing import wait_for
from dsh_telegram.view.replies import Replies, render_markdown

log = logging.getLogger(__name__)

# Keeps the harness supplied with a link: by running the bundled DSH, or from the DSH that ran us.
Runtime = Callable[[Harness], Awaitable[None]]

_FIRST_POLL_SECONDS = 0.5
# While a thread renders, the event loop waits this long for the interpreter after each system call.
_THREAD_TURN_SECONDS = 0.0005


class Bridge:
    def __init__(
        self, settings: Settings, credentials: Credentials, store: Store, api: Api, tasks: Tasks
    ) -> None:
        self._settings, self._bot_id, self._store, self._tasks = settings, credentials.bot_id, store, tasks
        self._health = health = Health()
        self._harness = harness = Harness(settings, credentials.bot_id)
        self._access = access = Access(
            credentials.users, credentials.groups, store.conversations.moved_chats()
        )
        spool = Spool(settings.data_dir / f"files-{credentials.bot_id}")
        wire = Wire(api, spool, access, health, tasks)
        self._sender = sender = Sender(store, wire, Courier(store, wire, spool, access, health), tasks)
        self._poller = Poller(api, store, access, sender, health)
        self._transcriber, self._skills = Transcriber(settings), Skills(harness)
        self._book = book = JobBook(store, settings)
        self.sandbox = sandbox = Sandbox(settings, settings.data_dir / "sandbox", tasks, self._tell_owner)
        self.keeper = Keeper(settings.data_dir / f"snapshots-{credentials.bot_id}.db", incoming.FOLDER)
        allowance = Allowance(store.ledger, settings)
        reports = Reports(book, store, access, partial(Replies, store, sender, spool))
        job_tools = [job_tool(book, store, harness, settings)] if settings.enable_schedules else []
        self._housekeeping = Housekeeping(settings, store, spool, self.keeper, sandbox)
        self._conversations = conversations = Conversations(
            settings=settings,
            token=credentials.bot_token,
            store=store,
            sender=sender,
            spool=spool,
            fetcher=Fetcher(api, spool, self._transcriber, health),
            packer=Packer(spool, api.max_upload_bytes),
            surroundings=Surroundings(harness, access.allows_chat),
            sandbox=sandbox,
            skills=self._skills,
            allowance=allowance,
            keeper=self.keeper,
            tools=[*job_tools, memory_tool(store)],
            scope_of=self._scope_of,
            on_run_end=reports.on_end,
            health=health,
            tasks=tasks,
        )
        self._scheduler = Scheduler(book, reports, store, conversations, settings.zone)
        jobs = JobCommands(book, reports, self._scheduler) if settings.enable_schedules else None
        status, models = Status(harness, sandbox, health, conversations.running_jobs), ModelCommands(harness)
        self._undo = undo = UndoCommands(self.keeper, harness)
        usage = UsageCommands(store, harness, allowance, conversations)
        hosts = AccessCommands(settings, sandbox, conversations)
        commands = table.commands(
            status, models, hosts, usage, undo, settings, jobs.list_jobs if jobs else None
        )
        actions = (
            table.actions(status, models, hosts, usage, settings)
            | undo.actions
            | (jobs.actions if jobs else {})
        )
        self._menu = Menu(commands, self._skills, self._scope_of, store, wire, access)
        self._router = Router(store, access, sender, conversations, actions, lambda: api.clock_lead, tasks)
        self._people = People(settings, access, conversations, health, self._follow_people)
        self._listening: list[asyncio.Task[None]] = []

    def _scope_of(self, address: Address) -> Scope:
        scope = Scope(
            self._store.conversations.project(address) or self._settings.cwd, self._settings.permission_preset
        )
        if address.job_id:
            return self._book.scope(address.job_id, scope)
        if self._settings.desk_sessions and address.chat_id == self._access.users[0]:
            scope = replace(scope, sees_desk=True)
        if from_desk := self._store.conversations.from_desk(address):
            origin, project = from_desk
            is_attached = origin == "desk" and self._harness.has_desk
            return replace(scope, project=project, own_project=scope.project, is_attached=is_attached)
        return scope

    def _follow_people(self) -> None:
        self._menu.refresh()
        self._book.changed.set()

    def _tell_owner(self, project: Path, renamed: dict[str, str]) -> None:
        tell_of_disabled(self._conversations.replies(Address(self._access.users[0])), project, renamed)

    def start(self, runtime: Runtime, on_listening: Callable[[], None]) -> None:
        settings, tasks = self._settings, self._tasks
        sys.setswitchinterval(_THREAD_TURN_SECONDS)
        polling = partial(self._poller.run, self._people.follow_file, self._people.on_unheard)
        self._listening = [tasks.keep(polling), tasks.keep(partial(self._listen, on_listening))]
        tasks.keep(partial(runtime, self._harness))
        follow_moved_projects(self._store, settings)
        if settings.enable_schedules:
            self._book.adopt_settings(self._access)
            tasks.keep(self._scheduler.run)
        elif settings.jobs:
            log.warning("The settings have jobs, but none will run until enableSchedules is true.")
        recover(self._store, self._access, self._conversations)
        self._sender.start()
        write_diagnostics = partial(
            diagnostics.keep_writing, settings, self._store, self._harness, self.sandbox, self._health
        )
        for loop in (self._follow_runtime, self._skills.run, self._menu.run, self._transcriber.run):
            tasks.keep(loop)
        tasks.keep(write_diagnostics)
        tasks.keep(self._people.run)
        tasks.keep(self._housekeeping.run)
        tasks.start(self._prove_sandbox)
        tasks.start(partial(asyncio.to_thread, self.keeper.end_all))

    async def wind_down(self) -> None:
        for task in self._listening:
            task.cancel()
        self._conversations.wind_down()
        await self._sender.drained()

    async def _listen(self, on_listening: Callable[[], None]) -> None:
        # In an outage there is no /stop to wait for, and work that is already queued goes on.
        name = await self._poller.bot_name(on_failure=partial(self._conversations.set_sorting, False))
        on_listening()
        log.info("Listening as @%s. Allowed users: %d.", name, len(self._access.users))
        self._tasks.start(self._get_ready)
        messages = Messages(Reader(self._store, self._access, self._bot_id, name), self._menu, self._undo)
        await self._router.run(self._poller.caught_up, messages)

    async def _get_ready(self) -> None:
        settings, harness = self._settings, self._harness
        await asyncio.to_thread(render_markdown, "Loads *the* parser while DSH starts.")
        for language in self._store.languages.in_use():
            await asyncio.to_thread(wording.language.catalogue, language)
        gc.freeze()  # what is loaded by now stays, and a full collection over it would be felt
        await harness.ready.wait()
        log.info(
            "Workspace %s (%s), model %s.",
            settings.cwd,
            settings.permission_preset,
            harness.rules.default.route,
        )

    async def _prove_sandbox(self) -> None:
        sandbox = self.sandbox
        await wait_for(self._health.changed, _FIRST_POLL_SECONDS)
        await sandbox.prove()
        if sandbox.problem:
            log.warning(wording.sandbox.unusable(sandbox.problem))
        self._health.changed.set()
        for problem in await sandbox.publish_ports():
            self._health.report(problem)

    async def _follow_runtime(self) -> None:
        told: set[str] = set()
        while True:
            await self._harness.changed.wait()
            self._harness.changed.clear()
            if self._harness.outage:
                self._health.report(wording.problems.outage(self._harness.outage))
            for name, problem in self._harness.failing_servers.items():
                if name not in told:
                    self._health.report(wording.problems.server_fails(name, problem))
            told = set(self._harness.failing_servers)
            self._health.changed.set()
            self._conversations.ring_all()
