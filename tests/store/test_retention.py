import contextlib
import time
from pathlib import Path

import pytest

from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.exchanges import Exchange

SHOP, BLOG = Path("/shop"), Path("/blog")


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(Store(tmp_path / "bot.db")) as store:
        yield store


def use(store, address, project=SHOP):
    record = store.sessions.start(store.conversations.id_of(address), project)
    store.sessions.add_to_title(record.id, "words")
    store.sessions.opened(record.id, 0, str(project))
    return record


def unneeded(store):
    return set(store.retention.unneeded_sessions(time.time() + 1, time.time() + 1))


def test_what_the_list_of_any_project_shows_is_kept_and_so_is_what_was_used_lately(store):
    blog = use(store, Address(1), BLOG)
    shop = [use(store, Address(1)) for _ in range(25)]
    assert unneeded(store) == {record.id for record in shop[:4]}
    listed = store.sessions.used(1, SHOP, SHOP, 20) + store.sessions.used(1, BLOG, SHOP, 20)
    assert blog.id in {record.id for record in listed} - unneeded(store)
    assert store.retention.unneeded_sessions(time.time() - 60, time.time() + 1) == []


def test_the_origin_of_a_fork_is_kept_until_the_fork_has_been_made(store):
    left = use(store, Address(1))
    fork = store.sessions.fork(1, left, Exchange(left.id, 120, "earlier"))
    assert unneeded(store) == set()
    store.sessions.opened(fork, 0, str(SHOP))
    assert unneeded(store) == {left.id}


def test_a_job_keeps_its_latest_run_until_it_is_gone_itself(store):
    store.jobs.define("daily", {}, "active", 0)
    older, latest = (use(store, Address(1, 0, "daily")) for _ in range(2))
    assert unneeded(store) == {older.id}
    store.jobs.set_state("daily", "ended", 0)
    store.prune(time.time())
    assert unneeded(store) == {older.id, latest.id}
    for session in (older, latest):
        store.retention.forget_ended_jobs()
        assert store.conversations.address_of(1).job_id == "daily"
        store.retention.forget(session.id)
    store.retention.forget_ended_jobs()
    assert store.conversations.id_of(Address(2)) == 1
