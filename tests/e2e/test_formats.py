"""What a released format holds opens whole. Each new format adds its own dump."""

import contextlib
import sqlite3

import pytest

from dsh_telegram.store.schema import MIGRATIONS
from tests.kit.bridge import REPOSITORY
from tests.kit.clock import Clock


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_stored_database_is_taken_up_where_it_was_left(bridge, telegram, model, version):
    with contextlib.closing(sqlite3.connect(bridge.database)) as connection:
        connection.executescript((REPOSITORY / f"tests/store/formats/{version}.sql").read_text("utf-8"))
    clock = Clock(bridge, "2027-01-08T09:00:00+01:00")
    bridge.inject({"conversation.state.STALE_AFTER_SECONDS": 10**12}, clock.code)
    bridge.start(enableSchedules=True)
    assert telegram.expect("An undelivered answer").styled("bold") == ["undelivered"]
    telegram.expect("⏰ Dentist")
    telegram.expect("echo: a waiting prompt")
    assert model.expect("a waiting prompt").body["model"] == "deepseek-v4-pro"
