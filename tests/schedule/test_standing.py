from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.conversation.runs import RunEnd
from dsh_telegram.schedule.standing import RETRY_SECONDS, Sequel, after_run, retry_is_due
from dsh_telegram.store.jobs import Standing

FAILURES = st.builds(
    RunEnd,
    outcome=st.just("error"),
    failure=st.sampled_from(["QUOTA", "SERVER"]),
    may_be_repeated=st.booleans(),
)
ENDS = FAILURES | st.builds(RunEnd, outcome=st.sampled_from(["sending", "quiet", "aborted"]))


@given(st.lists(ENDS, max_size=40))
def test_each_kind_of_failure_is_told_once_and_soon_and_so_is_the_recovery(ends):
    standing, told, untold = Standing(), set(), 0
    for end in ends:
        standing, sequel = after_run(standing, end, 0, is_active=True)
        untold = untold + 1 if sequel is Sequel.RETRY else 0
        assert untold <= len(RETRY_SECONDS)
        assert (standing.retry_at is not None) == (sequel is Sequel.RETRY)
        if sequel is Sequel.RETRY:
            assert end.may_be_repeated
        elif end.failure:
            assert (sequel is Sequel.TELL_FAILURE) == (end.failure not in told)
            told.add(end.failure)
        elif end.outcome != "aborted":
            assert (sequel is Sequel.TELL_RECOVERY) == bool(told)
            told.clear()


def test_a_run_by_hand_or_of_a_paused_job_is_told_at_once():
    known, end = Standing(told=["QUOTA"]), {"outcome": "error", "failure": "QUOTA", "may_be_repeated": True}
    assert after_run(known, RunEnd(**end, is_by_hand=True), 0, True)[1] is Sequel.TELL_FAILURE
    assert after_run(Standing(), RunEnd(**end), 0, False)[1] is Sequel.TELL_FAILURE


def test_an_attempt_does_not_wait_for_a_clock_that_was_set_back():
    assert [retry_is_due(Standing(retry_at=9000), now) for now in (10, 8990, 9000)] == [True, False, True]
