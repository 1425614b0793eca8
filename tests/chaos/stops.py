"""What /stop, Stop, /new and a resume account for, and what they forbid. All of it is for one conversation."""

import math
import re
from dataclasses import dataclass

from tests.chaos.evidence import (
    MAY_JOIN,
    OWN_TURN,
    PROMPTS,
    REPEAT_LABEL,
    first_text,
    is_reply,
    place_of,
    times,
    was_heard,
)

_MAY_QUEUE = (*PROMPTS, "unknown", "compact", "continue", "sh")


@dataclass(frozen=True)
class Confirmation:
    at: float
    had_turn: bool
    dropped: int
    may_be_repeat: bool
    spares_queue: bool  # as the Stop button does


def confirmations(telegram, place, kind):
    found, latest = [], {}
    for message in telegram.messages(place[0]):
        if place_of(message) == place and is_reply(message, kind):
            text, is_labelled = first_text(message), message.text.startswith(REPEAT_LABEL)
            # Those that waited for the same partial answer come as one message.
            for part in filter(None, re.split("(?=⏹ Stopped)", text)):
                dropped = re.search(r"Dropped (\d+)", part)
                confirmation = Confirmation(
                    message.at,
                    had_turn="Stopped the turn" in part or kind == "switch",
                    dropped=int(dropped[1]) if dropped else 0,
                    may_be_repeat=is_labelled and text in latest and not was_heard(latest[text], telegram),
                    spares_queue=" next; /stop drops" in part,
                )
                found += [confirmation] * times(part)
            latest[text] = message
    return found


def requests(acts, telegram, kind):
    """Without the presses that the bridge turned down."""
    expired = {
        call.params["callback_query_id"]
        for call in telegram.calls_to("answerCallbackQuery")
        if "expired" in call.params["text"]
    }
    return [act for act in acts if act.kind == kind and act.query_id not in expired]


def overtaken_at(act, acts, started):
    """When a later request got its own turn. Those go in order, so by then this message's time was over."""
    later = (other for other in acts[acts.index(act) + 1 :] if other.kind in OWN_TURN)
    return min((started.get(other.tag, math.inf) for other in later), default=math.inf)


def not_ended(unanswered, acts, telegram, started):
    """Those that no stop or switch accounts for.

    Each confirmation has room for one turn, and for as many messages as it says were dropped.
    """
    options = {act: [] for act in unanswered}
    for kind in ("stop", "switch"):
        confirmed, asked = confirmations(telegram, acts[0].place, kind), requests(acts, telegram, kind)
        room = [
            (kind, number, n, c.at)
            for number, c in enumerate(confirmed)
            for n in range(c.had_turn + c.dropped)
        ]
        for act in unanswered:
            over_at = overtaken_at(act, acts, started)
            if ends := [each for each in asked if act.at < each.at < over_at]:
                until = _all_confirmed_at(ends[-1], asked, confirmed)
                options[act] += [seat for seat in room if ends[0].at < seat[-1] <= until]
    seated = {}

    def find_seat(act, tried):
        for seat in options[act]:
            if seat not in tried:
                tried.add(seat)
                if seat not in seated or find_seat(seated[seat], tried):
                    seated[seat] = act
                    return True
        return False

    # What may share a turn takes no room.
    return [
        act for act in unanswered if not (options[act] if act.kind in MAY_JOIN else find_seat(act, set()))
    ]


def run_after_stop(acts, telegram, started):
    """Stops are handled in order, so the nth confirmation shows that the nth stop has had its effect."""
    stops = requests(acts, telegram, "stop")
    confirmed = [each for each in confirmations(telegram, acts[0].place, "stop") if not each.may_be_repeat]
    wrong, start = set(), 0
    for stop, confirmation in zip(stops, confirmed, strict=False):
        before, start = acts[start : acts.index(stop)], acts.index(stop)
        until = _all_confirmed_at(stop, stops, confirmed)
        own = [each for each in confirmed if stop.at < each.at <= until < math.inf]
        if any(each.spares_queue for each in own or confirmed):
            continue
        late = [act for act in before if started.get(act.tag, 0) > confirmation.at]
        if not own or any(each.had_turn for each in own) or any(act.kind == "switch" for act in before):
            # The turn that was ended may have had its request on the way.
            first = min((started[act.tag] for act in late), default=0)
            late = [act for act in late if started[act.tag] > first]
        count = min((each.dropped for each in own), default=0)
        dropped = [act for act in reversed(before) if act.kind in _MAY_QUEUE][:count]
        wrong.update(late, (act for act in dropped if act.kind not in MAY_JOIN and act.tag in started))
    return sorted(act.tag for act in wrong)


def _all_confirmed_at(request, asked, confirmed):
    """Confirmations can overtake each other. A request's own has surely come once none is outstanding."""
    for count, last in enumerate((each for each in confirmed if not each.may_be_repeat), 1):
        if last.at > request.at and count == sum(other.at < last.at for other in asked):
            return last.at
    return math.inf
