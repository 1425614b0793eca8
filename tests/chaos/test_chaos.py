import pytest

from tests.chaos import undoing
from tests.chaos.storm import POWER_CUT, point_in, storm


def test_a_short_storm_breaks_no_promise():
    with storm(seed=7, chats=4) as run:
        run.rage(messages=36, kills=6)
        run.live_and_die(4, POWER_CUT, point_in(run.bridge.log, "after:Request.enqueue:"))
        run.calm_down()
        run.cast([("sendDocument", "5xx"), ("editMessageText", "hang"), ("deleteMessage", "reset")])
        broken = run.finish()
        assert not run.tracebacks
    assert not any(broken.values()), broken
    assert run.points_hit
    assert run.faults
    assert run.lossy_cuts
    assert len(run.spells.felt) == 3


@pytest.mark.needs("bwrap")
def test_an_undo_that_is_killed_is_finished():
    wrong, kills = undoing.run(seed=0, rounds=2)
    assert (wrong, kills.total() >= 2) == ([], True)
