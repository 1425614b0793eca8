"""The simulated power cut loses what was not synced, and nothing else."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys

import pytest

from tests.chaos import power
from tests.kit.bridge import REPOSITORY

START = """
import os, pathlib, sys
from dsh_telegram.store.database import Database
database = Database(pathlib.Path(sys.argv[1]))
database.run("CREATE TABLE marks (name, padding)")

def note(name, synced, size=0):
    with database.transaction(synced=synced):
        database.run("INSERT INTO marks VALUES (?, zeroblob(?))", name, size)
"""
ENOUGH_FOR_A_CHECKPOINT = 5_000_000


@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ("note('a', True); note('b', False)", "a"),
        ("note('a', False); note('b', True)", "ab"),
        ("note('a', False); database.sync()", "a"),
        ("note('a', False); database.run('DELETE FROM marks WHERE 0')", ""),
        (f"note('a', False, {ENOUGH_FOR_A_CHECKPOINT})", "a"),
        (f"note('a', False, {ENOUGH_FOR_A_CHECKPOINT}); note('b', False)", "a"),
        (f"note('a', True, {ENOUGH_FOR_A_CHECKPOINT}); note('b', True); note('c', False)", "ab"),
    ],
)
def test_a_cut_keeps_what_was_synced(tmp_path, steps, kept):
    path = tmp_path / "test.db"
    hook = {"PYTHONPATH": str(REPOSITORY / "tests/kit/site"), "KIT_CRASH": json.dumps({"point": None})}
    subprocess.run(
        [sys.executable, "-c", f"{START}{steps}; os._exit(0)", path], env=os.environ | hook, check=True
    )
    assert power.cut(path) == (len(kept) < steps.count("note("))
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert "".join(name for (name,) in connection.execute("SELECT name FROM marks")) == kept
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
