from itertools import islice

from dsh_telegram.health import Health, backoff


def test_backoff_grows_to_ten_seconds_and_no_further():
    delays = list(islice(backoff(), 2000))
    assert delays == sorted(delays)
    assert delays[0] < 1
    assert delays[-1] == 10


def test_a_problem_that_repeats_is_logged_and_kept_once(caplog):
    health = Health()
    for message in ("a", "a", "b", "a", "b"):
        health.report(message)
    assert caplog.messages == [problem.message for problem in health.problems] == ["a", "b"]
