"""Cards that a turn waits on: confirmations and questions."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dsh_telegram import wording
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.harness.errors import Declined
from dsh_telegram.render.text import Text, bold, paragraphs
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.view.replies import Button, Buttons, Replies, render_markdown

ASK_CARD = "ask"
CONFIRM_SECONDS = 600

_OPTIONS_SHOWN = 90  # a keyboard holds 100 buttons
_INLINE_CHARACTERS = 3000
_LONGEST_CARD = 16_000
_DONE = -1


class Typed(NamedTuple):
    text: str  # for the agent
    summary: str  # for the card


@dataclass
class _Ask:
    card: Card
    takes_text: bool
    takes_many: bool = False
    labels: Sequence[str] = ()
    task: asyncio.Task[Any] | None = field(default_factory=asyncio.current_task)
    # A pressed button's value, typed text, or None when the turn has ended.
    inputs: asyncio.Queue[int | Typed | None] = field(default_factory=asyncio.Queue)


class Asks:
    def __init__(self, store: Store, replies: Replies, bell: Bell) -> None:
        self._store, self._replies, self._bell = store, replies, bell
        self._open: dict[int, _Ask] = {}
        self._expiries = 0

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def press(self, card: Card, value: int) -> None:
        if ask := self._open.get(card.id):
            # A message that comes after the deciding tap is no answer, and must not vanish as one.
            ask.takes_text &= ask.takes_many and value != _DONE
            ask.inputs.put_nowait(value)

    @property
    def _open_question(self) -> _Ask | None:
        return next((ask for ask in self._open.values() if ask.takes_text), None)

    @property
    def question_message(self) -> int | None:
        """The message that holds the open question, once it has been sent."""
        return self._store.cards.last_message(ask.card.id) if (ask := self._open_question) else None

    def offers(self, typed: str) -> bool:
        """Whether this is one of the open question's options."""
        labels = ask.labels if (ask := self._open_question) else ()
        return typed.casefold() in (label.casefold() for label in labels)

    def answer(self, typed: Typed) -> None:
        if ask := self._open_question:
            ask.takes_text = False
            ask.inputs.put_nowait(typed)

    def expire(self, outcome: str) -> None:
        self._expiries += 1
        for ask in list(self._open.values()):
            while not ask.inputs.empty():
                ask.inputs.get_nowait()
            ask.inputs.put_nowait(None)
            self._close(ask, outcome)

    def close_those_of(self, task: asyncio.Task[Any], outcome: str) -> None:
        for ask in [ask for ask in self._open.values() if ask.task is task]:
            self._close(ask, outcome)

    def _close(self, ask: _Ask, outcome: str) -> None:
        if self._open.pop(ask.card.id, None):
            self._bell.ring()
            self._replies.close_card(ask.card, outcome)

    async def _show(
        self,
        compose: Callable[[], Text],
        buttons: Buttons,
        detail: str = "",
        *,
        takes_text: bool,
        silent: bool,
    ) -> _Ask:
        """The text is the model's and may be huge, so it is put together off the event loop."""

        def prepare() -> tuple[Text, list[Outgoing]]:
            text = compose()
            if (size := len(text.value)) <= _LONGEST_CARD:
                return text, []
            ends = text.cut(0, 1000), bold(wording.asks.see_file_above()), text.cut(size - 1000, size)
            return paragraphs(*ends), [self._replies.document(wording.asks.REQUEST_FILE, text.value)]

        expiries, before = self._expiries, []
        if detail:
            before = await self._replies.long_text(
                detail, lambda: render_markdown(detail), wording.asks.REQUEST_FILE
            )
        text, whole = await asyncio.to_thread(prepare)
        if expiries != self._expiries:
            raise Declined(briefing.TURN_OVER)
        ask = _Ask(
            self._replies.card(text, buttons, kind=ASK_CARD, before=before + whole, silent=silent), takes_text
        )
        self._open[ask.card.id] = ask
        self._bell.ring()
        return ask

    async def confirm(
        self,
        compose: Callable[[], Text],
        yes: tuple[str, str],
        no: tuple[str, str],
        on_yes: Callable[[], None] | None = None,
        *,
        silent: bool = False,
        expires: bool = True,
    ) -> bool | None:
        """Ask once. Each choice is a button's label, and the line that the card ends with. None: it was withdrawn."""
        buttons = [[Button(yes[0], "answer", 1), Button(no[0], "answer", 0)]]
        ask = await self._show(compose, buttons, takes_text=False, silent=silent)
        try:
            granted = await asyncio.wait_for(ask.inputs.get(), CONFIRM_SECONDS if expires else None) == 1
        except TimeoutError:
            self._close(ask, wording.asks.unanswered())
            return False
        # Also if the turn has been stopped since the tap.
        if ask.card.id not in self._open:
            return None
        with self._store.transaction():
            self._close(ask, yes[1] if granted else no[1])
            if granted and on_yes:
                on_yes()
        return granted

    async def questions(
        self, questions: Sequence[dict[str, Any]], lead_up: str, silent: bool
    ) -> dict[str, Any]:
        """A question often refers to what was said before it, which the chat may not have seen yet."""
        answers = []
        for number, question in enumerate(questions, 1):
            before = lead_up if number == 1 else ""
            detail = "\n\n".join(filter(None, [before, question.get("detail")]))
            answers.append(await self._question(question, detail, number, len(questions), silent))
        return {"answers": answers}

    async def _question(
        self, question: dict[str, Any], detail: str, number: int, total: int, silent: bool
    ) -> dict[str, Any]:
        header, offered = question.get("header", ""), question.get("options", [])
        worded = wording.of_dsh.translated if header == wording.of_dsh.PLAN_CARD else str
        options = [(worded(option["label"]), worded(option.get("description", ""))) for option in offered]
        many = bool(question.get("multiSelect") and options)
        picked: set[int] = set()
        inline, apart = ("", detail) if len(detail) > _INLINE_CHARACTERS else (detail, "")

        def buttons() -> Buttons:
            shown = enumerate(options[:_OPTIONS_SHOWN])
            rows = [
                [Button(wording.asks.option(i + 1, label, i in picked), "answer", i)]
                for i, (label, _) in shown
            ]
            last = wording.asks.done_button() if many else wording.asks.skip_button()
            return [*rows, [Button(last, "answer", _DONE)]]

        def compose() -> Text:
            body = paragraphs(render_markdown(inline), render_markdown(worded(question["question"])))
            return wording.asks.question(number, total, worded(header), body, options, many)

        ask = await self._show(compose, buttons(), apart, takes_text=True, silent=silent)
        ask.takes_many, ask.labels = many, [label for label, _ in options]
        while isinstance(given := await ask.inputs.get(), int) and given != _DONE:
            picked ^= {given}
            if not many:
                break
            self._replies.update_card(ask.card, None, buttons())
        if given is None:
            raise Declined(briefing.TURN_OVER)
        shown = [options[index][0] for index in sorted(picked)]
        selected = [offered[index]["label"] for index in sorted(picked)]
        typed = given if isinstance(given, Typed) else None
        self._close(ask, wording.asks.answered([*shown, typed.summary] if typed else shown))
        return {"id": question["id"], "selected": selected} | ({"custom": typed.text} if typed else {})
