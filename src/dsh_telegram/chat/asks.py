"""Cards that a turn waits on: approvals, questions and confirmations."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dsh_telegram import wording
from dsh_telegram.chat import briefing
from dsh_telegram.chat.replies import Button, Buttons, Replies, render_markdown
from dsh_telegram.chat.services import Role, Services
from dsh_telegram.chat.turn import subject_of
from dsh_telegram.harness.link import HarnessError
from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.store.cards import Card

ASK_CARD = "ask"
CONFIRM_SECONDS = 600

_OPTIONS_SHOWN = 90  # a keyboard holds 100 buttons
_INLINE_CHARACTERS = 3000
_LONGEST_CARD = 16_000


@dataclass
class _Ask:
    card: Card
    takes_text: bool
    # A pressed button's value, typed text, or None when the turn has ended.
    inputs: asyncio.Queue[int | str | None] = field(default_factory=asyncio.Queue)


_DONE = -1


class Asks:
    def __init__(self, services: Services, replies: Replies, on_waiting: Callable[[bool], None]) -> None:
        self._services, self._replies, self._on_waiting = services, replies, on_waiting
        self._open: dict[int, _Ask] = {}

    def press(self, card: Card, value: int) -> None:
        if ask := self._open.get(card.id):
            ask.inputs.put_nowait(value)

    def take_typed(self, message_id: int, text: str) -> bool:
        """Use a message as the answer to an open question, unless it was sent before the question was."""
        for ask in self._open.values():
            asked_in = self._services.store.cards.last_message(ask.card.id)
            if ask.takes_text and asked_in and asked_in < message_id:
                ask.takes_text = False
                ask.inputs.put_nowait(text)
                return True
        return False

    def expire(self, outcome: str) -> None:
        for ask in list(self._open.values()):
            self._close(ask, outcome)
            while not ask.inputs.empty():
                ask.inputs.get_nowait()
            ask.inputs.put_nowait(None)

    def _close(self, ask: _Ask, outcome: str) -> None:
        if self._open.pop(ask.card.id, None):
            self._replies.close_card(ask.card, outcome)
            self._on_waiting(bool(self._open))

    def _show(self, text: Text, buttons: Buttons, takes_text: bool = False) -> _Ask:
        if len(text.value) > _LONGEST_CARD:
            self._replies.post([self._replies.document(wording.REQUEST_FILE, text.value)])
            text = paragraphs(
                text.cut(0, 1000), wording.SEE_FILE_ABOVE, text.cut(len(text.value) - 1000, len(text.value))
            )
        ask = _Ask(self._replies.card(text, buttons, ASK_CARD), takes_text)
        self._open[ask.card.id] = ask
        self._on_waiting(True)
        return ask

    async def confirm(
        self, text: Text, yes: tuple[str, str], no: tuple[str, str], on_yes: Callable[[], None] | None = None
    ) -> bool:
        """Ask once. Each choice is a button's label, and the line that the card ends with."""
        ask = self._show(text, [[Button(yes[0], "answer", 1), Button(no[0], "answer", 0)]])
        try:
            granted = await asyncio.wait_for(ask.inputs.get(), CONFIRM_SECONDS) == 1
        except TimeoutError:
            self._close(ask, wording.UNANSWERED)
            return False
        # The turn may have been stopped since the tap, and the card then says "denied".
        granted = granted and ask.card.id in self._open
        with self._services.store.transaction():
            self._close(ask, yes[1] if granted else no[1])
            if granted and on_yes:
                on_yes()
        return granted

    async def approve(self, params: dict[str, Any], role: Role) -> str:
        tool, call = params["tool"], dict(params.get("input") or {})
        if role.unattended or self._services.settings.approvals == "reject":
            self._replies.say(wording.approval_rejected(tool, subject_of(call), role.unattended))
            return "rejected"
        access, reason = (
            call.pop("sandbox_permissions", None),
            call.pop("justification", params.get("reason", "")),
        )
        shown = {
            name: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for name, v in call.items()
        }
        text = wording.approval(tool, str(reason), access, shown)
        allowed = await self.confirm(text, (wording.ALLOW, wording.ALLOWED), (wording.DENY, wording.DENIED))
        return "allowed-once" if allowed else "rejected"

    async def ask(self, questions: list[dict[str, Any]], role: Role) -> dict[str, Any]:
        if role.unattended:
            raise HarnessError(briefing.NOBODY_THERE)
        return {"answers": [await self._question(q, n, len(questions)) for n, q in enumerate(questions, 1)]}

    async def _question(self, question: dict[str, Any], number: int, total: int) -> dict[str, Any]:
        options = [(option["label"], option.get("description", "")) for option in question.get("options", [])]
        many = bool(question.get("multiSelect") and options)
        picked: set[int] = set()

        def buttons() -> Buttons:
            labels = (wording.option(i + 1, label, i in picked) for i, (label, _) in enumerate(options))
            rows = [[Button(label, "answer", index)] for index, label in enumerate(labels)][:_OPTIONS_SHOWN]
            return [*rows, [Button(wording.DONE if many else wording.SKIP, "answer", _DONE)]]

        detail = question.get("detail", "")
        if len(detail) > _INLINE_CHARACTERS:
            self._replies.post(
                await self._replies.long_text(detail, lambda: render_markdown(detail), wording.REQUEST_FILE)
            )
            detail = ""
        body = paragraphs(render_markdown(detail), render_markdown(question["question"]))
        text = wording.question(number, total, question.get("header", ""), body, options, many)
        ask = self._show(text, buttons(), takes_text=True)
        while isinstance(given := await ask.inputs.get(), int) and given != _DONE:
            picked ^= {given}
            if not many:
                break
            self._replies.update_card(ask.card, None, buttons())
        if given is None:
            raise HarnessError(briefing.TURN_OVER)
        selected = [options[index][0] for index in sorted(picked)]
        typed = [given] if isinstance(given, str) else []
        self._close(ask, wording.answered(selected + typed))
        return {"id": question["id"], "selected": selected} | ({"custom": given} if typed else {})
