"""Counts broken promises. It reads what the emulator and the model server saw, and nothing of the bridge's.

A prompt carries a tag such as `P(7)`. Each piece of its answer carries a mark such as `A(7)#2`.
"""

import re
from collections import Counter, defaultdict

REPEAT_LABEL = "↻ Possible repeat"
MARK = re.compile(r"A\(([^)]+)\)#(\d+)")
_TAG = re.compile(r"P\((\d+)\)|scheduled job '\w+', for (\S+)]")


def tag_of(prompt):
    """A message's number, or a scheduled run's slot."""
    found = _TAG.search(prompt)
    return found and (found[1] or found[2])


def is_first_step(request):
    content = request.body["messages"][-1]["content"]
    return any(block["type"] == "text" and tag_of(block["text"]) for block in content)


def _marks(message):
    return MARK.findall(message.text + (message.file[1].decode() if message.file else ""))


def check(asked, telegram, model):
    """`asked` maps each prompt's tag to its message. Returns the offending cases of each kind."""
    messages = telegram.messages()
    delivered = {mark for message in messages for mark in _marks(message)}
    answered = {tag for tag, _ in delivered}
    explained = {(m.chat, m.reply_to) for m in messages if "⚠️" in m.text}
    unexplained = [
        tag
        for tag, message in asked.items()
        if (message["chat"]["id"], message["message_id"]) not in explained
    ]
    return {
        "lost messages": [tag for tag in unexplained if tag not in answered],
        "lost answers": sorted(_remembered(model) - delivered),
        "prompts run twice": _run_twice(model),
        "unlabelled repeats": _unlabelled_repeats(messages),
        "answers out of order": _out_of_order(messages),
    }


def _remembered(model):
    """What DSH later showed the model as said or presented. The chat must have had all of it."""
    texts = {text for request in model.requests for text in request.answers}
    texts |= {
        result for request in model.requests for result in request.results if result.startswith("Presented")
    }
    return {mark for text in texts for mark in MARK.findall(text)}


def _run_twice(model):
    starts = Counter(tag_of(request.prompt) for request in model.requests if is_first_step(request))
    twice = {tag for tag, count in starts.items() if count > 1}
    for request in {request.session: request for request in model.requests}.values():
        twice |= {tag for tag, count in Counter(map(tag_of, request.prompts)).items() if tag and count > 1}
    return sorted(twice)


def _unlabelled_repeats(messages):
    seen, repeats = set(), []
    for message in messages:
        notice = [(message.chat, message.reply_to, message.text.removeprefix(REPEAT_LABEL).strip())]
        keys = _marks(message) or notice * bool(message.reply_to)
        if not message.text.startswith(REPEAT_LABEL):
            repeats += [key for key in keys if key in seen]
        seen.update(keys)
    return repeats


def _out_of_order(messages):
    seen, latest, wrong = set(), defaultdict(tuple), []
    for message in messages:
        for tag, piece in _marks(message):
            if (tag, piece) not in seen:
                seen.add((tag, piece))
                # A job's runs are in order among themselves, beside the chat's own turns.
                lane, position = (message.chat, message.thread, tag.isdigit()), (tag.zfill(30), int(piece))
                if position < latest[lane]:
                    wrong.append((tag, piece))
                latest[lane] = max(latest[lane], position)
    return wrong
