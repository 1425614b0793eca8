"""The chat's notes: the agent's tool for them, and /memory. What the tool returns or raises is for the model."""

import json

from dsh_telegram import wording
from dsh_telegram.commands.paging import page_of
from dsh_telegram.commands.request import Request
from dsh_telegram.config.secrets import mask
from dsh_telegram.conversation.agent import AgentTool, ToolCall
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.errors import Declined
from dsh_telegram.render.text import mend_surrogates
from dsh_telegram.store import Store
from dsh_telegram.view.replies import Button

LIST_ACTION, FORGET_ACTION = "memory", "forget"
MAX_NOTES, MAX_NOTE_CHARACTERS, MAX_CHARACTERS = 50, 300, 4000
_NOTES_A_PAGE = 8
_BUTTONS_A_ROW = 2

_DESCRIPTION = (
    "Keep a short note that this chat's later sessions and jobs are given. "
    "Only for what the user asks you to remember or forget."
)
_PARAMETERS = {
    "action": {"type": "string", "required": True, "enum": ["remember", "forget", "list"]},
    "text": {"type": "string"},
    "id": {"type": "number"},
}


def memory_tool(store: Store) -> AgentTool:
    def remember(call: ToolCall, chat_id: int) -> str:
        given, notes = call.input.get("text", ""), store.notes.of(chat_id)
        if len(given) > MAX_NOTE_CHARACTERS or not given.strip():
            raise Declined(f"Give a text of at most {MAX_NOTE_CHARACTERS} characters.")
        # Stored as it is shown, so that nothing can hide in it.
        text = mask(wording.asks.visible(" ".join(mend_surrogates(given).split())))
        if known := next((note for note in notes if note.text == text), None):
            return f"That is already note {known.id}."
        if len(notes) >= MAX_NOTES or len(text) + sum(len(note.text) for note in notes) > MAX_CHARACTERS:
            raise Declined(
                f"The memory is full, at {MAX_NOTES} notes or {MAX_CHARACTERS} characters. Ask the user what to forget."
            )
        with store.transaction():
            note = store.notes.add(chat_id, text)
            button = Button(wording.memory.forget_button(), FORGET_ACTION, [note.id, None])
            call.replies.card(wording.memory.remembered(text), [[button]], rank=Rank.ANSWER, silent=True)
        return f"Kept as note {note.id}."

    def forget(call: ToolCall, chat_id: int) -> str:
        if not (
            note := next((each for each in store.notes.of(chat_id) if each.id == call.input.get("id")), None)
        ):
            raise Declined("No note has that id. List them first.")
        with store.transaction():
            store.notes.remove(chat_id, note.id)
            call.replies.mention(wording.memory.forgot(note.text))
        return "Forgotten."

    async def run(call: ToolCall) -> str:
        chat_id = call.replies.address.chat_id
        match call.input["action"]:
            case "remember":
                return remember(call, chat_id)
            case "forget":
                return forget(call, chat_id)
        return json.dumps([note._asdict() for note in store.notes.of(chat_id)], ensure_ascii=False)

    return AgentTool("memory", _DESCRIPTION, _PARAMETERS, run)


async def show(request: Request) -> None:
    _show(request, request.value or 0)


def _show(request: Request, start: int) -> None:
    if not (notes := request.store.notes.of(request.conversation.replies.address.chat_id)):
        return request.show(wording.memory.empty())
    page = page_of(notes, start, _NOTES_A_PAGE, LIST_ACTION)
    numbered = list(enumerate(page.items, page.start + 1))
    buttons = [
        Button(wording.memory.forget_numbered(number), FORGET_ACTION, [note.id, page.start])
        for number, note in numbered
    ]
    rows = [buttons[at : at + _BUTTONS_A_ROW] for at in range(0, len(buttons), _BUTTONS_A_ROW)]
    text = wording.memory.listing([(number, note.text) for number, note in numbered])
    return request.show(text, [*rows, page.more], LIST_ACTION)


async def forget(request: Request) -> None:
    """The button is on a page of the list, or under the notice of its one note."""
    note_id, start = request.value
    with request.settling() as replies:
        request.store.notes.remove(replies.address.chat_id, note_id)
        if start is None:
            request.close_card(wording.memory.forgotten())
        else:
            _show(request, start)
