import contextlib
import json
import sqlite3
import time

import pytest

from dsh_telegram.conversation.work import DshCommand, File, Prompt, Switch, load
from dsh_telegram.store import DAY_SECONDS, Store, database
from dsh_telegram.store.database import StoreError
from dsh_telegram.store.outbox import Place
from dsh_telegram.store.schema import MIGRATIONS
from dsh_telegram.telegram.content import Attachment

PLACE = Place(0, "text 0", 2)


@pytest.fixture
def path(tmp_path):
    with contextlib.closing(Store(tmp_path / "bot.db")) as store:
        store.inbox.add(1, {"text": "kept"})
    return tmp_path / "bot.db"


@pytest.fixture
def store(path):
    with contextlib.closing(Store(path)) as store:
        yield store


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def test_a_migration_keeps_the_data(path, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, "ALTER TABLE inbox ADD COLUMN extra DEFAULT 7"])
    Store(path).close()
    assert query(path, "SELECT payload, extra FROM inbox") == [('{"text": "kept"}', 7)]
    assert query(path, "PRAGMA user_version") == [(len(MIGRATIONS) + 1,)]


FORGOTTEN = Attachment("document", "", "", "")


@pytest.mark.parametrize(
    ("payload", "work"),
    [
        ({"kind": "steer", "text": "x", "waited": True}, Prompt(kind="steer", text="x", waited=True)),
        (
            {"kind": "command", "text": "/plan a", "confirmed": True},
            DshCommand(text="/plan a", confirmed=True),
        ),
        ({"kind": "resume", "text": "t", "session_id": "s"}, Switch(kind="resume", text="t", session_id="s")),
        (
            {"kind": "prompt", "attachment": {"kind": "k", "file_id": "f", "name": 'я"', "media_type": "m"}},
            Prompt(files=(File(Attachment("k", "f", 'я"', "m")),)),
        ),
        (
            {"kind": "prompt", "attachment": None, "note": "n", "image": None, "image_type": "a/b"},
            Prompt(files=(File(FORGOTTEN, note="n"),)),
        ),
        (
            {"kind": "prompt", "note": "n", "image": "copy", "image_type": "a/b", "image_checked": True},
            Prompt(files=(File(FORGOTTEN, note="n", images=(("copy", "a/b"),)),), images_checked=True),
        ),
        (
            {"kind": "prompt", "note": "n", "failed": True},
            Prompt(files=(File(FORGOTTEN, note="n", failed=True),)),
        ),
    ],
)
def test_work_of_format_1_is_whole_after_the_migrations(tmp_path, payload, work):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as connection, connection:
        connection.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version = 1")
        sql = "INSERT INTO inbox (received_at, state, payload, conversation_id) VALUES (0, 'waiting', ?, 1)"
        connection.executemany(sql, [[json.dumps(payload)], ["not JSON"]])
    with contextlib.closing(Store(tmp_path / "old.db")) as store:
        assert load(store.inbox.of(1, "waiting")[0].payload, 0, 0, None) == work
        assert store.inbox.files() == {payload.get("image")} - {None}


def test_a_failed_migration_changes_nothing(path, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, "DELETE FROM inbox; SELECT * FROM missing"])
    with pytest.raises(StoreError):
        Store(path)
    assert query(path, "SELECT count(*) FROM inbox") == [(1,)]
    assert query(path, "PRAGMA user_version") == [(len(MIGRATIONS),)]


@pytest.mark.parametrize(("harm", "words"), [("newer", "Upgrade the bridge"), ("garbage", "damaged.*backup")])
def test_a_newer_or_damaged_file_is_left_as_it_is(path, harm, words):
    if harm == "newer":
        query(path, "PRAGMA user_version = 99")
    else:
        path.write_bytes(b"not a database" * 500)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=words):
        Store(path)
    assert path.read_bytes() == before


def test_a_transaction_is_all_or_nothing(store):
    with pytest.raises(ZeroDivisionError), store.transaction():
        store.outbox.add(5, PLACE, {"kind": "message"})
        store.inbox.move([1], "done")
        raise ZeroDivisionError
    assert store.outbox.heads(5) == []
    assert len(store.inbox.unrouted(0)) == 1


def test_repeats_are_known_by_id_until_pruned_and_lower_ids_are_new(store):
    store.inbox.move([1], "done")
    for update_id in (1, 900_000, 5):
        store.inbox.add(update_id, {"id": update_id})
    assert [entry.payload["id"] for entry in store.inbox.unrouted(0)] == [900_000, 5]
    store.prune(time.time() + 4 * DAY_SECONDS)
    store.inbox.add(1, {"id": 1})
    assert [entry.payload["id"] for entry in store.inbox.unrouted(0)] == [900_000, 5, 1]


def test_replacements_keep_their_place_in_the_outbox(store):
    for name in ("ab", "c"):
        store.outbox.add(5, PLACE, {"kind": name})
    order = []
    while heads := store.outbox.heads(5):
        (item,) = heads
        store.outbox.remove(item)
        if halves := {"ab": ["a", "b"], "a": ["a1", "a2"]}.get(item.kind):
            store.outbox.put_first(item, [{"kind": half} for half in halves], False)
        else:
            order.append(item.kind)
    assert order == ["a1", "a2", "b", "c"]


def test_sync_writes_to_the_log_even_when_nothing_has_changed(store, path):
    log = path.with_suffix(".db-wal")
    store.sync()
    size = log.stat().st_size
    store.sync()
    assert log.stat().st_size > size
