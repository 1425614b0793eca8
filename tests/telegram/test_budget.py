import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.telegram.budget import Budget, Cost
from tests.kit.rules import FloodLimits, Refusal

KINDS = {Cost.SEND: "send", Cost.EDIT: "edit", Cost.SIGNAL: "signal", Cost.DRAFT: "signal"}


class Simulation:
    def __init__(self):
        self.now = 1000.0
        self.budget = Budget(lambda: self.now)
        self.telegram = FloodLimits()

    def call(self, chat, cost, wait, there=0.0, back=0.0):
        while seconds := wait(chat, cost):
            self.now += seconds + 1e-9
        with self.budget.spending(chat, cost):
            self.now += there
            self.telegram.admit(chat, KINDS[cost], self.now)
            self.now += back
        return self.now


delays = st.sampled_from([0, 0, 0, 0.01, 0.4])
calls = st.tuples(
    st.sampled_from([1, 1, 1, -1, *range(2, 14)]),
    st.sampled_from(list(KINDS)),
    st.integers(1, 45),
    delays,
    delays,
)


@given(st.lists(calls, max_size=25))
def test_no_mix_of_calls_and_network_delays_draws_a_429(plan):
    world = Simulation()
    for chat, cost, times, there, back in plan:
        for _ in range(times):
            world.call(chat, cost, world.budget.wait, there, back)


def test_the_emulator_does_refuse_what_ignores_the_budget():
    world = Simulation()
    with pytest.raises(Refusal, match="Too Many Requests"):
        for _ in range(5):
            world.call(1, Cost.SEND, lambda *_: 0)


def stream(world, chat, cost, seconds):
    """The moments at which the screen changes during one answer, the answer itself last."""
    start = world.now
    times = [world.call(chat, cost if cost is Cost.DRAFT else Cost.SEND, world.budget.spare_wait)]
    while (due := times[-1] + world.budget.gap(chat, cost, times[-1] - start)) < start + seconds:
        world.now = due
        times.append(world.call(chat, cost, world.budget.spare_wait))
        assert world.budget.wait(chat, Cost.SEND) == 0
    world.now = max(world.now, start + seconds)
    return [*times, world.call(chat, Cost.SEND, world.budget.wait)]


@pytest.mark.parametrize(
    ("chat", "cost", "longest_gap"), [(1, Cost.EDIT, 3), (1, Cost.DRAFT, 1.5), (-1, Cost.EDIT, 7)]
)
def test_live_updates_keep_moving_and_leave_room_for_the_answer(chat, cost, longest_gap):
    times = stream(Simulation(), chat, cost, 300)
    assert max(later - earlier for earlier, later in itertools.pairwise(times)) < longest_gap


@given(st.sampled_from([Cost.EDIT, Cost.DRAFT]), st.lists(st.floats(2, 25), min_size=5, max_size=20))
def test_answers_in_a_row_never_make_the_next_one_crawl(cost, lengths):
    world = Simulation()
    for seconds in lengths:
        times = stream(world, 1, cost, seconds)
        assert max(later - earlier for earlier, later in itertools.pairwise(times)) < 6
        world.now += 1.2


def test_after_a_429_the_chat_waits_and_then_goes_slower_for_a_while():
    def steady_gap():
        return world.budget.gap(1, Cost.EDIT, 60)

    world = Simulation()
    usual = steady_gap()
    world.budget.ban(1, 35)
    assert [world.budget.wait(1, cost) for cost in Cost] == pytest.approx([35] * len(Cost))
    assert world.budget.wait(2, Cost.SEND) == 0
    assert steady_gap() == pytest.approx(2 * usual)
    world.now += 700
    assert steady_gap() == pytest.approx(usual)
