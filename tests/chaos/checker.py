"""Counts broken promises. It reads what the emulator and the model server saw, and nothing of the bridge's."""

import re
from collections import Counter, defaultdict

from tests.chaos import stops
from tests.chaos.evidence import (
    MARK,
    MAY_JOIN,
    OWN_TURN,
    PROMPTS,
    REPEAT_LABEL,
    answer_to,
    first_text,
    is_first_step,
    marks,
    marks_in,
    place_of,
    starts,
    tag_of,
    tags_in,
    times,
    was_heard,
)


def check(acts, telegram, model, exits=(), commands_run=()):
    """Returns the offending cases of each kind."""
    messages, started = telegram.messages(), starts(model)
    delivered = {mark for message in messages + telegram.receipts() for mark in marks(message)}
    history, conversations = History(model), defaultdict(list)
    for act in acts:
        conversations[act.place].append(act)
    return {
        "lost messages": [
            tag for own in conversations.values() for tag in _lost(own, telegram, started, history)
        ],
        "lost answers": sorted(_remembered(model) - delivered),
        "prompts run twice": _run_twice(model)
        + [f"/sh {tag}" for tag, count in Counter(commands_run).items() if count > 1]
        + [
            f"{tag} after /stop"
            for own in conversations.values()
            for tag in stops.run_after_stop(own, telegram, started)
        ],
        "unlabelled repeats": _unlabelled_repeats(
            messages + [m for m in telegram.receipts() if not m.is_live]
        ),
        "answers out of order": _out_of_order(acts, telegram, started),
        "exits of the bridge": list(exits),
        "chats left stuck": _failed_probes(acts, telegram) + _still_live(telegram),
    }


class History:
    """What DSH's logs hold, as far as its requests show."""

    def __init__(self, model):
        self._session_of = {
            tag: r.session for r in model.requests for prompt in r.prompts for tag in tags_in(prompt)
        }
        self._last_shown = {r.session: r.at for r in model.requests}

    def may_hold(self, act, beside, at):
        """Whether a message may have been in the turn of another, which was over by then."""
        session = self._session_of.get(beside.tag)
        return act.tag in self._session_of or not session or self._last_shown[session] < at


def _lost(acts, telegram, started, history):
    left = [act for act in acts if act.message_id and not answer_to(act, telegram)]
    for notice in telegram.messages(acts[0].place[0], "⚠️"):
        if target := next(
            (act for act in acts if act.message_id and act.message_id == notice.reply_to), None
        ):
            unanswered = [act for act in left if act.at < notice.at]
            covered = _covered(notice, target, unanswered, stops.overtaken_at(target, acts, started), history)
            left = [act for act in left if act not in covered]
    work = [act for act in left if act.kind in (*PROMPTS, "unknown", "compact", "sh")]
    commands = [act for act in left if act not in work]
    return [act.tag for act in commands + stops.not_ended(work, acts, telegram, started)]


def _covered(notice, target, unanswered, over_at, history):
    """A notice is in reply to one message. A merged one goes for more, and a turn's for those that joined it."""
    later = [act for act in unanswered if int(act.tag) > int(target.tag)]
    count = sum(times(part) for part in first_text(notice).split("⚠️")[1:])
    joiners = [
        act for act in later if act.kind in MAY_JOIN and act.at < over_at and "This turn" in notice.text
    ]
    return [
        target,
        *later[: count - 1],
        *(act for act in joiners if history.may_hold(act, target, notice.at)),
    ]


def _remembered(model):
    """What DSH later showed the model as said or presented. The chat must have had all of it."""
    texts = {text for request in model.requests for text in request.answers}
    results = {result for request in model.requests for result in request.results}
    presented = {found[1] for result in results if (found := re.match(r"Presented.*?F\(([^)]+)\)", result))}
    return {mark for text in texts for mark in MARK.findall(text)} | {(tag, "1") for tag in presented}


def _run_twice(model):
    firsts = Counter(tag_of(request.prompt) for request in model.requests if is_first_step(request))
    twice = {tag for tag, count in firsts.items() if count > 1}
    for request in model.requests:
        held = Counter(tag for prompt in request.prompts for tag in tags_in(prompt))
        twice |= {tag for tag, count in held.items() if count > 1}
    return sorted(twice)


def _unlabelled_repeats(messages):
    seen, repeats = set(), []
    for message in messages:
        notice = [(message.chat, message.reply_to, first_text(message))]
        keys = marks(message) or notice * bool(message.reply_to)
        if not message.history[0][1].startswith(REPEAT_LABEL):
            repeats += [key for key in keys if key in seen]
        seen.update(keys)
    return repeats


def _out_of_order(acts, telegram, started):
    """Answers come in the order in which the model gave them, and requests for a turn get it in theirs."""
    joiners = {act.tag for act in acts if act.kind in MAY_JOIN}
    seen, latest, wrong = set(), defaultdict(tuple), []
    for message in telegram.messages():
        for tag, piece in marks(message):
            if (tag, piece) not in seen and not tag.startswith("get"):
                seen.add((tag, piece))
                # A job's runs are in order among themselves.
                lane, position = (place_of(message), tag.isdigit()), (started[tag], int(piece))
                if position < latest[lane] and not _was_retried(message, acts, telegram):
                    wrong.append((tag, piece))
                # A file is sent at once, and so ahead of what its turn said before.
                if not (message.file and tag in joiners):
                    latest[lane] = max(latest[lane], position)
    began = {}
    for act in acts:
        if act.kind in OWN_TURN and act.tag in started:
            wrong += [(act.tag, "start")] * (started[act.tag] < began.get(act.place, 0))
            began[act.place] = started[act.tag]
    return wrong


def _was_retried(message, acts, telegram):
    """It failed, then a notice said that it was set aside, then Retry was pressed, and only then it came."""
    place, mark = place_of(message), marks(message)[0]
    tried_at = min(
        call.at
        for call in telegram.calls
        if call.method in (("sendDocument", "sendPhoto") if message.file else ("sendMessage",))
        and (call.params is message.params or mark in _marks_sent(call.params))
    )
    words = "the upload keeps failing" if message.file else "I have set it aside"
    notices = [m.at for m in telegram.messages(place[0], words) if place_of(m) == place]
    presses = [act.at for act in acts if act.kind == "retry" and act.place == place]
    return any(tried_at < told < pressed < message.at for told in notices for pressed in presses)


def _marks_sent(params):
    return marks_in(params.get("text", ""), params.get("document") or params.get("photo"))


def _failed_probes(acts, telegram):
    return [
        f"{act.place}: {act.kind} {act.tag}"
        for act in acts
        if act.due and not ((answer := answer_to(act, telegram)) and act.must_say in first_text(answer))
    ]


def _still_live(telegram):
    """A live message whose id never reached the bridge cannot be removed. Any other must be."""
    named = {(call.params.get("chat_id"), call.params.get("message_id")) for call in telegram.calls}
    return [
        f"{place_of(m)}: live message {m.id}"
        for m in telegram.sent
        if m.is_live
        and not (m.deleted or m.is_receipt)
        and ((m.chat, m.id) in named or was_heard(m, telegram))
    ]
