import collections
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dsh_telegram.schedule.job import Job, due

ZONES = ["Europe/Zurich", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]
YEAR_START, YEAR_END = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2027, 2028))


def job(cron=None, once_at=None):
    return Job("j", "J", "go", "read-only", 1, cron=cron, once_at=once_at)


def moment(text, zone):
    return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()


def live_through(job, zone, start, end, seed):
    """Look at the job as a bridge that restarts at odd moments would, but never miss a slot."""
    chance, now, runs = random.Random(seed), start, []
    while now < end:
        since = now
        now = min(
            next(job.slots_after(now, zone)) + chance.uniform(0, 50), now + chance.choice([900, 3000, 90_000])
        )
        found = due(job, since, now, zone)
        assert found.missed == []
        runs += [found.run] * bool(found.run)
    return runs


@pytest.mark.parametrize(
    ("day", "cron", "expected"),
    [
        ("2027-03-28", "0 7 * * *", "07:00+02:00"),
        ("2027-10-31", "0 7 * * *", "07:00+01:00"),
        ("2027-03-28", "30 2 * * *", "03:00+02:00"),
        ("2027-10-31", "30 2 * * *", "02:30+02:00"),
    ],
)
def test_zurich_across_both_changes(day, cron, expected):
    zone = ZoneInfo("Europe/Zurich")
    start, end = moment(f"{day}T00:00", zone), moment(f"{day}T23:00", zone)
    for seed in range(50):
        runs = [run for run in live_through(job(cron), zone, start, end, seed) if run < end]
        assert [datetime.fromtimestamp(run, zone).isoformat(timespec="minutes") for run in runs] == [
            f"{day}T{expected}"
        ]


@pytest.mark.parametrize("name", ZONES)
@settings(max_examples=15)
@given(st.sampled_from([0, 1, 2, 3, 7, 23]), st.integers(0, 59), st.integers())
@example(0, 0, 0)
@example(23, 30, 0)
@example(1, 45, 0)
@example(2, 15, 0)
def test_a_daily_job_runs_once_a_day_for_a_year_at_its_local_time(name, hour, minute, seed):
    zone = ZoneInfo(name)
    runs = [
        datetime.fromtimestamp(run, zone)
        for run in live_through(job(f"{minute} {hour} * * *"), zone, YEAR_START, YEAR_END, seed)
    ]
    by_day = collections.Counter(run.date() for run in runs)
    assert {by_day[date(2027, 1, 2) + timedelta(days)] for days in range(362)} == {1}
    for run in runs:
        wanted = datetime.combine(run.date(), time(hour, minute), zone)
        exists = wanted.astimezone(UTC).astimezone(zone).time() == wanted.time()
        assert run.time() == wanted.time() if exists else timedelta(0) < run - wanted <= timedelta(hours=1)


@pytest.mark.parametrize("name", ZONES)
@given(st.floats(YEAR_START, YEAR_END), st.floats(0, 80_000))
def test_after_a_gap_each_slot_is_run_or_missed_and_only_a_fresh_one_runs(name, since, gap):
    now = since + gap
    found = due(job("*/15 * * * *"), since, now, ZoneInfo(name))
    quarters = [q * 900 for q in range(int(since // 900) + 1, int(now // 900) + 1)]
    assert found.missed + [found.run] * bool(found.run) == quarters
    assert bool(found.run) == bool(quarters and now - quarters[-1] <= 120.001)


@pytest.mark.parametrize("name", ZONES)
@pytest.mark.parametrize("day", ["03-27", "04-03", "09-04", "10-02", "10-30"])
def test_an_interval_keeps_its_pace_through_every_change_of_the_clocks(name, day):
    start = int(moment(f"2027-{day}T00:00", UTC))
    for since in range(start, start + 2 * 86_400, 300):
        assert next(job("*/15 * * * *").slots_after(since, ZoneInfo(name))) == (since // 900 + 1) * 900


def test_a_one_off_runs_however_late_but_never_early():
    zone = ZoneInfo("UTC")
    assert due(job(once_at=5000), 0, 4999, zone).run is None
    found = due(job(once_at=5000), 0, 900_000, zone)
    assert (found.run, found.missed) == (5000, [])
