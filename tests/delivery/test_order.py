import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.delivery.order import Head, Rank, choose, lane_of
from dsh_telegram.delivery.outgoing import Outgoing

NOW = 100.0


def head(position, kind="message", rank=Rank.ANSWER, thread=0, **state):
    return Head(f"lane {position}", position, thread, rank, kind, **state)


@pytest.mark.parametrize(
    ("heads", "first", "changes_at"),
    [
        ([head(1), head(2, rank=Rank.REPLY), head(3, rank=Rank.NOW)], 3, math.inf),
        ([head(1, thread=7), head(2, thread=8)], 2, math.inf),
        ([head(1, "document"), head(2)], 1, math.inf),
        ([head(1, resting_until=NOW + 5), head(2, "document")], None, NOW + 5),
        ([head(1, resting_until=NOW + 5), head(2, thread=8)], 2, NOW + 5),
        ([head(1, "document", resting_until=NOW + 2), head(2)], None, NOW + 2),
        ([head(1, "document", started_at=NOW - 4), head(2)], None, NOW + 6),
        ([head(1, "document", started_at=NOW - 10), head(2)], 2, math.inf),
        ([head(1, "document", resting_until=NOW + 480, is_troubled=True), head(2)], 2, NOW + 480),
        ([head(1, "delete", started_at=NOW), head(2)], 2, math.inf),
        ([head(1, "edit", Rank.REPLY, resting_until=NOW + 60), head(2)], 2, NOW + 60),
        ([head(1, started_at=NOW), head(2, rank=Rank.REPLY)], None, NOW + 1),
        ([head(1, started_at=NOW), head(2, rank=Rank.NOW)], 2, NOW + 1),
        ([head(1, rank=Rank.NOW, started_at=NOW), head(2, rank=Rank.NOW)], None, NOW + 1),
    ],
)
def test_what_goes_next(heads, first, changes_at):
    choice = choose(heads, {7: 5}, NOW)
    assert (choice.head and choice.head.position, choice.changes_at) == (first, changes_at)


writes = st.tuples(
    st.sampled_from(["message", "message", "document", "edit", "delete"]),
    st.sampled_from([Rank.ANSWER, Rank.ANSWER, Rank.ANSWER, Rank.REPLY, Rank.NOW]),
    st.sampled_from([0, 7, 8]),
    st.sampled_from([0, 0, 0, 1, 2]),
)


@given(st.lists(writes, max_size=30), st.sampled_from([0.1, 0.5]))
def test_through_any_failures_all_is_sent_in_order_and_topics_take_turns(plan, call_seconds):
    lanes, failures = {}, {}
    for position, (kind, rank, thread, fails) in enumerate(plan):
        is_tidying = kind in ("edit", "delete")
        write = Outgoing(
            kind, thread_id=thread, file="f" * (kind == "document"), card_id=is_tidying and position
        )
        rank = Rank.ANSWER if kind == "document" else rank
        lanes.setdefault(lane := lane_of(write, rank), []).append(Head(lane, position, thread, rank, kind))
        failures[position] = fails
    now, turns, sent, tries = NOW, {}, [], 0
    while heads := [lane[0] for lane in lanes.values() if lane]:
        choice = choose(heads, turns, now)
        if not (chosen := choice.head):
            assert now < choice.changes_at < math.inf, "stuck"
            now = choice.changes_at
            continue
        rested = [other for other in heads if other.resting_until <= now]
        assert chosen.rank == min(other.rank for other in rested if not other.keeps_place or other is chosen)
        for other in rested:
            is_first = not any(
                h.keeps_place and h.thread_id == other.thread_id and h.position < other.position
                for h in heads
            )
            if other.rank == chosen.rank and is_first:
                assert turns.get(chosen.thread_id, 0) <= turns.get(other.thread_id, 0)
        now, turns[chosen.thread_id] = now + call_seconds, (tries := tries + 1)
        if failures[chosen.position]:
            failures[chosen.position] -= 1
            lanes[chosen.lane][0] = replace(chosen, resting_until=now + 2)
        else:
            sent.append(lanes[chosen.lane].pop(0))
    assert len(sent) == len(plan)
    for thread in (0, 7, 8):
        positions = [each.position for each in sent if each.keeps_place and each.thread_id == thread]
        assert positions == sorted(positions)
