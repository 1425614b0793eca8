"""What a released format holds opens whole. Each new format adds its own dump."""

import contextlib
import itertools
import json
import sqlite3

import pytest

from dsh_telegram.store.schema import MIGRATIONS
from tests.kit.bot_api import BOT_ID
from tests.kit.bridge import REPOSITORY
from tests.kit.clock import Clock
from tests.kit.telegram import USER

NO_PRUNING = "from dsh_telegram.store import Store; Store.prune = lambda *_: False"


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_stored_database_is_taken_up_where_it_was_left(bridge, telegram, model, version):
    with contextlib.closing(sqlite3.connect(bridge.database)) as connection:
        connection.executescript((REPOSITORY / f"tests/store/formats/{version}.sql").read_text("utf-8"))
    clock = Clock(bridge, "2027-01-08T09:00:00+01:00")
    bridge.inject({"conversation.state.STALE_AFTER_SECONDS": 10**12}, clock.code + NO_PRUNING)
    bridge.start(enableSchedules=True)
    assert telegram.expect("An undelivered answer").styled("bold") == ["undelivered"]
    telegram.expect("⏰ Dentist")
    telegram.expect("a waiting prompt")
    assert model.expect("a waiting prompt").body["model"] == "deepseek-v4-pro"
    if version >= 2:
        telegram.expect("Did you mean /status?")
        assert bridge.query("SELECT count(*) FROM outbox WHERE state = 'aside'") == [(1,)]
    if version >= 4:
        telegram.expect("a queued request\n[Attached file, saved at: kept.txt]")
        telegram.expect("Model: deepseek-flash")
    telegram.update_ids = itertools.count(1000)  # the stored ones count as seen
    telegram.say("/access")
    telegram.expect("example.org, always" if version >= 3 else "no hosts")
    telegram.say("/usage")
    assert ("stored-model: 7.5k tokens" in telegram.expect("30 days").text) == (version >= 5)
    if version >= 6:
        telegram.say("/undo", topic=7)
        telegram.expect("/projects/shop is gone")  # and not that there is no turn to undo
        telegram.say("/status", topic=7)
        telegram.expect("Project: shop")
    if version >= 7:
        telegram.expect("⏰ Take the pills")
        assert "Prefers stored notes" in model.expect("a waiting prompt").everything


def test_what_jammed_a_format_1_outbox_is_delivered_in_order(bridge, telegram):
    bodies = [
        {"kind": "menu", "text": ["", []], "menu": {"help": "Help"}},
        {"kind": "document", "text": ["", []], "file": "copy", "file_name": "alice\r.txt", "thread_id": 7},
        {"kind": "message", "text": ["after the file", []], "thread_id": 7},
    ]
    with contextlib.closing(sqlite3.connect(bridge.database)) as connection, connection:
        connection.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version = 1")
        sql = "INSERT INTO outbox (chat_id, created_at, body) VALUES (?, 1e10, ?)"
        connection.executemany(sql, [(USER, json.dumps(body)) for body in bodies])
    (bridge.data / f"files-{BOT_ID}").mkdir()
    (bridge.data / f"files-{BOT_ID}/copy").write_text("content")
    bridge.start()
    telegram.expect("after the file")
    assert [(m.file, m.thread) for m in telegram.sent] == [(("alice_.txt", b"content"), 7), (None, 7)]
