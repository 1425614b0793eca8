"""/access, and the buttons on the sandbox's cards."""

from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.commands.paging import page_of
from dsh_telegram.commands.request import Request
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.store import grants
from dsh_telegram.view.replies import Button

_GRANTS_A_PAGE = 12


def _shown(granted: str) -> str:
    return (
        wording.sandbox.tool_name(granted.removeprefix(grants.TOOL))
        if granted.startswith(grants.TOOL)
        else granted
    )


class AccessCommands:
    def __init__(self, settings: Settings, sandbox: Sandbox, conversations: Conversations) -> None:
        self._settings, self._sandbox, self._conversations = settings, sandbox, conversations

    async def show(self, request: Request) -> None:
        self._show(request, request.value or 0)

    async def take_back(self, request: Request) -> None:
        holder, host, start = request.value
        with request.store.transaction():
            request.store.grants.remove(holder, host)
            self._show(request, start)
        for conversation in self._conversations.all():
            conversation.confinement.cut_what_was_taken_back()

    def _show(self, request: Request, start: int) -> None:
        store, replies = request.store, request.conversation.replies
        labels: dict[str, str | None] = {grants.ALWAYS: None}
        if session := store.sessions.current(replies.conversation_id):
            labels[grants.for_session(session.id)] = None
        for job in store.jobs.current():
            if job.definition["chat_id"] == replies.address.chat_id:
                labels[grants.for_job(job.id)] = job.definition["label"]
        given = [(holder, host) for holder in labels for host in store.grants.hosts([holder])]
        page = page_of(given, start, _GRANTS_A_PAGE, "access")
        lines = [
            wording.sandbox.grant(_shown(host), labels[holder], holder == grants.ALWAYS)
            for holder, host in page.items
        ]
        rows = [
            [
                Button(
                    wording.sandbox.take_back_button(_shown(host), labels[holder]),
                    "take_back",
                    [holder, host, page.start],
                )
            ]
            for holder, host in page.items
        ]
        configured = [
            *self._settings.allowed_hosts,
            *(f"localhost:{port}" for port in self._settings.host_ports),
        ]
        return request.show(
            wording.sandbox.access(lines, configured, self._settings.network == "open"),
            [*rows, page.more] if rows else (),
            "access",
        )

    async def decide(self, request: Request) -> None:
        host, holder = request.value
        if not holder:
            outcome = wording.asks.denied()
        elif holder == grants.ALWAYS:
            is_tool = host.startswith(grants.TOOL)
            outcome = wording.sandbox.tool_allowed_always() if is_tool else wording.sandbox.allowed_always()
        elif request.conversation.scope().is_watched:
            outcome = wording.sandbox.allowed()
            # The card may be from before a /new.
            session = request.store.sessions.current(request.conversation.replies.conversation_id)
            holder = grants.for_session(session.id) if session else holder
        else:
            outcome = wording.sandbox.allowed_for_job()
        with request.settling():
            request.conversation.confinement.gate.decide(host, holder)
            request.close_card(outcome)

    async def restore(self, request: Request) -> None:
        project, renamed = request.value
        guard = (await self._sandbox.project(Path(project))).guard
        with request.settling():
            restored = [guard.restore(path, new_path) for path, new_path in renamed.items()]
            request.close_card(
                wording.sandbox.restored() if all(restored) else wording.sandbox.not_all_restored()
            )
