"""How to read what the emulator and the model server saw.

A prompt carries a tag such as `P(7)`. Each piece of its answer carries a mark such as `A(7)#2`.
"""

import itertools
import math
import re
from dataclasses import dataclass

REPEAT_LABEL = "↻ Possible repeat"
MARK = re.compile(r"A\(([^)]+)\)#(\d+)")
_TAG = re.compile(r"P\((\d+)\)|scheduled job '\w+', for (\S+?)(?:, (attempt) (\d))?]")
OWN_TURN = ("queue", "skill")
MAY_JOIN = ("prompt", "steer")
PROMPTS = (*OWN_TURN, *MAY_JOIN)


@dataclass(eq=False)
class Act:
    """A message or a press, as it was handed to the emulator. Its tag is its number among all acts."""

    tag: str
    kind: str
    place: tuple  # chat and topic
    at: float
    message_id: int | None = None
    query_id: str | None = None
    due: float | None = None  # of a probe: unless it is answered by then, its chat is stuck
    must_say: str = ""


def tags_in(prompt):
    """The numbers of the messages that it was made of, or a scheduled run's slot and attempt."""
    return ["".join(parts) for parts in _TAG.findall(prompt)]


def tag_of(prompt):
    return next(reversed(tags_in(prompt)), None)


def fresh_tags(request):
    """Of the prompts that came since the model last spoke."""
    content = request.body["messages"][-1]["content"]
    return [tag for block in content if block["type"] == "text" for tag in tags_in(block["text"])]


def is_first_step(request):
    return tag_of(request.prompt) in fresh_tags(request)


def starts(model):
    """When each prompt first set the model to work."""
    return {tag: r.at for r in reversed(model.requests) if is_first_step(r) for tag in tags_in(r.prompt)}


def place_of(message):
    return message.chat, message.thread


def first_text(message):
    """As it was sent, without a label."""
    return message.history[0][1].removeprefix(REPEAT_LABEL).strip()


def marks_in(text, file=None):
    return MARK.findall(text + (file[1].decode(errors="ignore") if file else ""))


def marks(message):
    return marks_in(message.text, message.file)


def times(text):
    """How many equal notices a merged one stands for."""
    found = re.search(r"This (?:goes for|came) (\d+) (?:messages|times)\.", text)
    return int(found[1]) if found else 1


def was_heard(message, telegram):
    """Whether the bridge surely learnt of this send: it was answered, and that process went on polling."""
    calls = itertools.dropwhile(lambda call: call.params is not message.params, telegram.calls)
    if next(calls).status != 200:
        return False
    polls = (call.method for call in calls if call.method in ("getMe", "getUpdates"))
    return list(itertools.islice(polls, 3)) == ["getUpdates"] * 3


_REPLIES = {
    "status": r"\nQueue: \d+ waiting",
    "stop": r"(?s)^⏹ Stopped(?! here| before)(?!.*(🆕|↩️))|^Nothing is running\.|^No turn is running\.",
    "switch": r"(?m)^🆕 New session\.|^↩️ Back in",
    "sessions": r"^Which session\?|^There are no earlier sessions",
    "compact": r"^I can compact only when",
    "usage": r"^This session:",
    "help": r"^Send me a message",
}


def is_reply(message, kind):
    """Whether this is what a command of that kind gets. Such a reply does not name its message."""
    return bool(re.search(_REPLIES[kind], first_text(message)))


def _answers(message, act):
    text = first_text(message)
    if act.kind in PROMPTS:
        return f"Also({act.tag})" in message.text or any(tag == act.tag for tag, _ in marks(message))
    if act.kind == "get":
        return (f"get{act.tag}", "1") in marks(message) or f"I can't send G{act.tag}/" in text
    if act.kind == "sh":
        return message.reply_to == act.message_id
    if act.kind == "unknown":
        return f"There is no command /nosuch{act.tag}." in text
    return is_reply(message, act.kind) or (act.kind == "compact" and message.reply_to == act.message_id)


def answer_to(act, telegram):
    """The first message that answers this one, if any came in time."""
    later = (m for m in telegram.messages(act.place[0]) if act.at < m.at <= (act.due or math.inf))
    # All that a prompt got may be a remark, before a follow-up took the turn elsewhere.
    later = itertools.chain(later, telegram.receipts() if act.kind in PROMPTS and not act.due else [])
    return next((m for m in later if place_of(m) == act.place and _answers(m, act)), None)


def timeline(tag, acts, telegram, model):
    """What happened in a message's conversation around its time. A run cannot be repeated exactly."""
    act = next(each for each in acts if each.tag == tag)
    own = {each.tag: each for each in acts if each.place == act.place}
    events = [
        (each.at, f"person: {each.kind} {each.tag}, message {each.message_id}") for each in own.values()
    ]
    events += [
        (message.at, f"bot, to {message.reply_to}: {first_text(message)[:160]!r}")
        for message in telegram.messages(act.place[0])
        if place_of(message) == act.place
    ]
    events += [
        (request.at, f"model: {fresh_tags(request)} in {request.session}")
        for request in model.requests
        if request.tools and tag_of(request.prompt) in own
    ]
    return [f"{at - act.at:7.2f} {event}" for at, event in sorted(events) if -20 < at - act.at < 90]
