"""Every conversation, each put together when it is first needed."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import partial

from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import Tasks
from dsh_telegram.conversation.agent import AgentRequests, AgentTool
from dsh_telegram.conversation.allowance import Allowance
from dsh_telegram.conversation.asks import Asks
from dsh_telegram.conversation.attachments import Attachments
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.brake import Brake
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.conversation import Conversation, Surroundings
from dsh_telegram.conversation.desk import Desk
from dsh_telegram.conversation.follower import Follower
from dsh_telegram.conversation.gate import Gate
from dsh_telegram.conversation.handouts import Handouts
from dsh_telegram.conversation.handover import Handover
from dsh_telegram.conversation.outcome import Outcomes
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.recorder import Recorder
from dsh_telegram.conversation.runner import Runner
from dsh_telegram.conversation.runs import OnRunEnd, RunOutcomes
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.session import Session
from dsh_telegram.conversation.shell import STOP_ACTION, Shell
from dsh_telegram.conversation.skills import Skills
from dsh_telegram.conversation.state import Phase
from dsh_telegram.conversation.switching import Switching
from dsh_telegram.conversation.work import Prompt
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.files.incoming import Fetcher
from dsh_telegram.files.outgoing import Packer
from dsh_telegram.health import Health
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.snapshots.keeper import Keeper
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.view.live import Live, LiveView
from dsh_telegram.view.replies import Replies


@dataclass(kw_only=True)
class Conversations:
    """Its fields are for `_build` alone, which gives each part what that part uses."""

    settings: Settings
    token: str
    store: Store
    sender: Sender
    spool: Spool
    fetcher: Fetcher
    packer: Packer
    surroundings: Surroundings
    sandbox: Sandbox
    skills: Skills
    allowance: Allowance
    keeper: Keeper
    tools: Sequence[AgentTool]
    scope_of: Callable[[Address], Scope]
    on_run_end: OnRunEnd
    health: Health
    tasks: Tasks
    _built: dict[Address, Conversation] = field(default_factory=dict)
    _runners: dict[Address, Runner] = field(default_factory=dict)

    def at(self, address: Address) -> Conversation:
        if address not in self._built:
            with speaking_to(self.store, address.chat_id):
                self._built[address] = self._build(address)
        return self._built[address]

    def find(self, address: Address) -> Conversation | None:
        """None if it has had nothing to do."""
        return self._built.get(address)

    def retire_jobs(self, but: Container[str]) -> None:
        """Stop the runs of jobs that have ended, and let go of their conversations."""
        for address, conversation in list(self._built.items()):
            if not address.job_id or address.job_id in but:
                continue
            facts = conversation.facts()
            if any(isinstance(work, Prompt) for work in (*facts.running, *facts.waiting)):
                with self.store.transaction(), conversation.replies.speaking():
                    conversation.stop()
            elif facts.phase in (Phase.CLOSED, Phase.BLOCKED) and not facts.waiting:
                del self._built[address]
                self._runners.pop(address).retire()

    def all(self) -> list[Conversation]:
        return list(self._built.values())

    def replies(self, address: Address) -> Replies:
        return Replies(self.store, self.sender, self.spool, address)

    def running_jobs(self, address: Address) -> list[str]:
        """The labels of the jobs that are at work, and will report to this chat."""
        jobs = (each for at, each in self._built.items() if at.job_id and at.chat_id == address.chat_id)
        return [
            str(job.scope().job_label) for job in jobs if job.follower.turn and job.replies.address != address
        ]

    def ring_all(self) -> None:
        for conversation in self._built.values():
            conversation.bell.ring()

    def set_sorting(self, is_sorting: bool) -> None:
        if is_sorting != self.surroundings.is_sorting:
            self.surroundings.is_sorting = is_sorting
            self.ring_all()

    def wind_down(self) -> None:
        for runner in self._runners.values():
            runner.wind_down()

    def _build(self, address: Address) -> Conversation:
        settings, store, tasks, harness = self.settings, self.store, self.tasks, self.surroundings.harness
        scope, bell, replies = partial(self.scope_of, address), Bell(), self.replies(address)
        minutes = settings.turn_timeout_minutes

        def on_tools_used(session_id: str) -> None:
            self.skills.may_differ(scope().project, session_id)

        make_live = partial(Live, store, self.sender, replies, tasks)
        live = LiveView(partial(make_live, settings.streaming, "interrupt"))
        brake = Brake(self.allowance, replies, bell)
        queue, asks = Queue(store, replies, bell), Asks(store, replies, bell)
        confinement = Confinement(self.sandbox, Gate(store.grants, replies, scope, bell), replies, bell)
        handouts = Handouts(self.packer, confinement, replies, scope)
        recorder = Recorder(store, self.keeper, replies.conversation_id, scope, tasks)
        make_outcomes = partial(RunOutcomes, on_end=self.on_run_end) if address.job_id else Outcomes
        outcomes = make_outcomes(
            store=store,
            replies=replies,
            queue=queue,
            handouts=handouts,
            recorder=recorder,
            scope=scope,
            health=self.health,
            timeout_minutes=minutes,
        )
        desk = Desk(store, replies, queue, recorder, scope)
        on_used = partial(self.allowance.record, replies.conversation_id)
        follower = Follower(
            store.sessions,
            recorder,
            queue,
            asks,
            live,
            outcomes,
            confinement,
            desk,
            bell,
            on_tools_used,
            on_used,
        )
        requests = AgentRequests(
            replies,
            asks,
            follower,
            confinement,
            handouts,
            brake,
            recorder,
            self.tools,
            settings.approvals == "ask",
        )
        session = Session(
            replies.conversation_id,
            settings,
            store,
            harness,
            scope,
            follower,
            requests,
            confinement,
            bell,
            tasks,
        )
        # A draft has no button of its own, and would take the place of the turn's.
        shell_live = partial(make_live, "off" if settings.streaming == "off" else "edit", STOP_ACTION)
        shell = Shell(
            store, replies, queue, confinement, recorder, scope, shell_live, bell, tasks, minutes * 60
        )
        conversation = Conversation(
            surroundings=self.surroundings,
            scope=scope,
            replies=replies,
            live=live,
            queue=queue,
            asks=asks,
            confinement=confinement,
            brake=brake,
            shell=shell,
            recorder=recorder,
            handouts=handouts,
            outcomes=outcomes,
            follower=follower,
            session=session,
            bell=bell,
        )
        handover = Handover(store, self.spool, self.skills, self.token, settings.zone, conversation)
        attachments = Attachments(store, harness, self.fetcher, replies, queue)
        switching = Switching(store, self.keeper, self.skills, settings, conversation)
        self._runners[address] = Runner(
            conversation, handover, switching, attachments, self.skills, self.health, tasks, minutes * 60
        )
        bell.ring()
        return conversation
