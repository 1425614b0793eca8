import contextlib
import errno
import os
import random
import shutil
import sqlite3
import subprocess
import tempfile
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dsh_telegram.posix import remove_tree
from dsh_telegram.snapshots import comparing, keeper, limits, restoring, scanning, walking
from dsh_telegram.snapshots.changes import Changes, FileChange, Gap, Hunk, NotRecorded, Plan
from dsh_telegram.snapshots.keeper import Keeper


class Project:
    def __init__(self, home):
        self.root, self.store = home / "project", home / "state/snapshots.db"
        self.root.mkdir()
        self.keeper = Keeper(self.store)

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    @contextlib.contextmanager
    def turn(self, name="t"):
        self.keeper.begin(self.root, name)
        yield
        self.keeper.end(name)

    def kinds(self, name="t"):
        return {change.path: change.kind for change in self.keeper.end(name).files}

    def undo(self, name="t"):
        return self.keeper.restore(name, redo=False)

    def gap(self, name="t"):
        with pytest.raises(NotRecorded) as caught:
            self.keeper.end(name)
        return caught.value.gap

    def restart(self):
        self.keeper.close()
        self.keeper = Keeper(self.store)

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.store)) as db, db:
            return db.execute(statement, values).fetchall()


@pytest.fixture
def project(tmp_path, caplog):
    project = Project(tmp_path)
    yield project
    project.keeper.close()
    assert not caplog.get_records("call")


def refusing(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


def test_changes_are_described(project):
    project.write({"edited": "a\nb\n", "gone": "x\ny", "script": "", "same": "s"})
    (project / "script").chmod(0o644)
    with project.turn():
        project.write({"edited": "a\nc\nd\n", "new/image": b"\0", "same": "s"})
        (project / "gone").unlink()
        (project / "script").chmod(0o755)
        (project / "link").symlink_to("edited")
    assert project.keeper.end("t").files == (
        FileChange("edited", "changed", added=2, removed=1),
        FileChange("gone", "deleted", removed=2),
        FileChange("link", "added", "link", added=1),
        FileChange("new/image", "added", "binary"),
        FileChange("script", "changed", modes=(0o644, 0o755)),
    )
    assert project.store.stat().st_mode & 0o777 == 0o600


def test_hunks_have_three_lines_of_context(project):
    old = "\n".join(map(str, range(1, 21)))
    project.write({"f": old})
    with project.turn():
        project.write({"f": old.replace("\n5\n", "\nfive\n") + "\n"})
    assert project.keeper.diff("t")[0].hunks == (
        Hunk(2, 2, (" 2", " 3", " 4", "-5", "+five", " 6", " 7", " 8")),
        Hunk(17, 17, (" 17", " 18", " 19", "-20", "\\ No newline at end of file", "+20")),
    )


@pytest.mark.parametrize("seed", range(10))
def test_hunks_lead_from_the_old_text_to_the_new(project, seed):
    chance = random.Random(seed)
    old = [str(chance.randrange(9 + 30 * seed)) for _ in range(300)]
    new = [each for line in old for each in chance.choices([[line], [], [line, "x"]], [20, 1, 1])[0]]
    project.write({"f": "\n".join(old) + "\n"})
    with project.turn():
        project.write({"f": "\n".join(new) + "\n"})
    for hunk in project.keeper.diff("t")[0].hunks:
        start, removed = hunk.new_start - 1, [line[1:] for line in hunk.lines if line[0] != "+"]
        assert old[start : start + len(removed)] == removed
        old[start : start + len(removed)] = [line[1:] for line in hunk.lines if line[0] != "-"]
    assert old == new


def test_huge_diffs_are_cut(project):
    lines = [f"{number % 150}\n" for number in range(60_000)]
    project.write({"hard": "".join(lines)})
    random.Random(0).shuffle(lines)
    with project.turn():
        project.write({"hard": "".join(lines), "a-wide": "x" * 10**6, "endless": "\n" * 10**6})
        project.write({f"long{number}": "x\n" * 5000 for number in range(9)})
    diffs = project.keeper.diff("t")
    assert all(diff.is_cut for diff in diffs)
    assert sum(len(hunk.lines) for diff in diffs for hunk in diff.hunks) == comparing.MAX_DIFF_LINES
    assert tuple(diff.change for diff in diffs) == project.keeper.end("t").files


def test_ignored_folders_are_skipped_and_small_ignored_files_kept(project):
    rules = {".gitignore": "/out/\n.env\n*.log\n!\nx\\\ndata/**\n!data/keep\n", "a/.gitignore": "tmp\n"}
    project.write({**rules, ".git/info/exclude": "private/", "clone/.git/HEAD": "x"})
    skipped = ["out/f", "a/b/tmp/f", "private/f", "node_modules/f", "env/pyvenv.cfg", "c/CACHEDIR.TAG"]
    kept = [".env", "a/out/f", "tmp/f", "clone/private/f", "data/keep"]
    with project.turn():
        project.write(dict.fromkeys([*skipped, *kept, ".git/index", "clone/.git/index"], "x"))
        project.write({"big.log": "x" * (limits.MAX_IGNORED_FILE_BYTES + 1)})
    assert project.undo() == Plan(deleted=tuple(sorted(kept)), not_kept=("big.log",))


@pytest.mark.parametrize(("before", "after"), [("data\nbig", ""), ("", "data\nbig")])
def test_a_changed_rule_adds_and_deletes_nothing(project, before, after):
    project.write({".gitignore": before, "data/deep/f": "x", "big": "x" * 2**19})
    with project.turn():
        project.write({".gitignore": after})
    assert project.kinds() == {".gitignore": "changed"}


def test_files_moved_out_of_an_ignored_folder_are_not_deleted(project, monkeypatch):
    monkeypatch.setattr(scanning, "_FINE_TICK_SECONDS", 0.02)
    project.write({".gitignore": "/app/data", "app/data/precious": "x", "app/code": "y"})
    time.sleep(0.05)
    with project.turn():
        (project / "app").rename(project / "web")
    assert project.undo() == Plan(written=("app/code",), deleted=("web/code",))
    assert (project / "web/data/precious").exists()


def test_an_old_file_from_an_ignored_folder_is_deleted_only_when_asked_for(project):
    project.write({".gitignore": "data/", "data/only": "x", "known": "y"})
    for name in ("data/only", "known"):
        os.utime(project / name, (1e9, 1e9))
    with project.turn():
        (project / "data/only").rename(project / "only")
        (project / "known").rename(project / "renamed")
    assert project.undo() == Plan(written=("known",), deleted=("renamed",), doubtful=("only",))
    project.keeper.restore("t", redo=False, despite_doubt=True)
    assert not (project / "only").exists()


def test_changes_after_a_crash_are_doubtful_whichever_snapshot_finds_them(project):
    project.keeper.begin(project.root, "t")
    project.write({"seen": "1"})
    project.keeper.look("t")
    project.restart()
    project.write({"desk": "2"})
    assert project.undo() == Plan(deleted=("seen",), doubtful=("desk",))


def test_what_a_file_too_large_to_keep_was_packed_into_stays(project):
    project.write({".gitignore": "*.log", "big.log": "x" * 2**19, "code": "1"})
    with project.turn():
        (project / "big.log").unlink()
        project.write({"big.log.gz": "packed", "code": "2"})
    assert project.undo() == Plan(written=("code",), not_kept=("big.log",), doubtful=("big.log.gz",))


def test_a_renamed_file_that_was_not_kept_is_not_deleted(project):
    project.write({".gitignore": "*.db", "data.db": "x" * 2**19})
    with project.turn():
        (project / "data.db").rename(project / "data.old")
    assert project.undo() == Plan(not_kept=("data.db", "data.old"))


@pytest.fixture
def ordinary_project():
    """Root is refused nothing, so it steps down."""
    with contextlib.ExitStack() as stack:
        if os.geteuid() == 0:
            os.seteuid(65534)
            stack.callback(os.seteuid, 0)
        home = Path(tempfile.mkdtemp())
        stack.callback(remove_tree, home)
        project = Project(home)
        yield project
        project.keeper.close()


@pytest.mark.parametrize(("before", "after"), [(0, 0o755), (0o755, 0), (0o444, 0o755)])
def test_an_unreadable_folder_adds_and_deletes_nothing(ordinary_project, before, after):
    project = ordinary_project
    project.write({"closed/deep/f": "x"})
    (project / "closed").chmod(before)
    with project.turn():
        (project / "closed").chmod(after)
    assert project.kinds() == {}


def test_read_only_folders_come_and_go(ordinary_project):
    project = ordinary_project
    with project.turn():
        project.write({"cache/f": "x"})
        (project / "cache").chmod(0o555)
    assert project.undo() == Plan(deleted=("cache/f",))
    assert project.keeper.restore("t", redo=True) == Plan(written=("cache/f",))
    assert (project / "cache").stat().st_mode & 0o777 == 0o555


def test_pipes_are_left_alone_and_any_name_works(project):
    with project.turn():
        os.mkfifo(project / ".gitignore")
        project.write({os.fsdecode(b"caf\xe9/a\nb"): "x"})
    assert project.undo() == Plan(deleted=("caf\\xe9/a\\x0ab",))
    assert [path.name for path in project.root.iterdir()] == [".gitignore"]


def test_a_write_that_keeps_the_stamp_is_seen(project, monkeypatch):
    monkeypatch.setattr(scanning, "_FINE_TICK_SECONDS", 600)
    project.write({"f": "1"})
    stamp = walking.packed_stamp((project / "f").stat())
    monkeypatch.setattr(walking, "packed_stamp", lambda _: stamp)
    with project.turn():
        project.write({"f": "2"})
    assert project.kinds() == {"f": "changed"}


def test_settled_files_are_not_read_again(project, monkeypatch):
    monkeypatch.setattr(scanning, "_FINE_TICK_SECONDS", -1)
    project.write({"f": "1"})
    project.keeper.warm(project.root)
    monkeypatch.setattr(scanning, "read_file", None)
    with project.turn():
        (project / "folder").mkdir()


def test_large_files_are_never_touched(project, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 3)
    project.write({"grows": "1", "shrinks": "large", "stays": "large"})
    with project.turn():
        project.write({"grows": "large", "shrinks": "1", "new": "large"})
    assert project.undo() == Plan(not_kept=("grows", "new", "shrinks"))


@pytest.mark.parametrize(
    ("limit", "gap"), [("MAX_FILES", Gap.TOO_MANY_FILES), ("MAX_PROJECT_BYTES", Gap.TOO_MANY_BYTES)]
)
def test_past_a_limit_nothing_is_read(project, monkeypatch, limit, gap):
    monkeypatch.setattr(limits, limit, 2)
    monkeypatch.setattr(scanning, "read_file", None)
    project.write({"a": "1", "b/c": "2", "b/d": "3"})
    project.keeper.begin(project.root, "t")
    project.restart()
    assert project.gap() is gap


def test_a_resumed_turn_spares_what_others_did_in_between(project):
    project.write({"ours": "0", "both": "0", "theirs": "0"})
    with project.turn():
        project.write({"ours": "1", "both": "1", "added": "1"})
    project.write({"both": "user", "theirs": "user", "added": "user", "note": "user"})
    with project.turn():
        project.write({"ours": "2", "both": "2", "added": "2"})
    assert project.undo() == Plan(written=("ours",), changed_since=("added", "both"))
    assert (project / "ours").read_text() == "0"


def test_an_open_turn_outlives_the_process(project):
    project.keeper.begin(project.root, "t")
    project.write({"f": "1"})
    project.restart()
    project.keeper.begin(project.root, "t")
    assert project.keeper.open_turns() == ["t"]
    assert project.kinds() == {"f": "added"}
    assert project.keeper.open_turns() == []


def test_overlapping_turns_and_a_restore_meanwhile(project):
    with project.turn("old"):
        project.write({"old": "1"})
    with project.turn("outer"):
        project.write({"a": "1"})
        with project.turn("inner"):
            project.write({"b": "1"})
            project.undo("old")
    assert (project.kinds("outer"), project.kinds("inner")) == ({"a": "added", "b": "added"}, {"b": "added"})


def test_a_long_scan_holds_up_no_other_project_and_survives_pruning(project, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    project.write({"a": "1", "b": "2"})
    reached, go_on, read, names = threading.Event(), threading.Event(), scanning.read_file, []

    def slow(folder, name, limit):
        names.append(name)
        if len(names) == 2:
            reached.set()
            go_on.wait()
        return read(folder, name, limit)

    monkeypatch.setattr("dsh_telegram.snapshots.store._BATCH_BYTES", 0)
    monkeypatch.setattr(scanning, "read_file", slow)
    with ThreadPoolExecutor() as pool:
        pool.submit(project.keeper.begin, project.root, "t")
        reached.wait()
        try:
            project.keeper.begin(other, "other")
            assert project.keeper.end("other") == Changes()
            project.keeper.prune(time.time())
        finally:
            go_on.set()
    project.write({"a": "", "b": ""})
    assert project.undo() == Plan(written=("a", "b"))


def test_later_changes_are_left_alone(project):
    project.write({"swapped": "0"})
    with project.turn():
        (project / "swapped").unlink()
        project.write({"new/a": "1", "new/b": "1", "swapped/a": "1"})
    project.write({"new/a": "user", "swapped/note": "user"})
    expected = Plan(deleted=("new/b", "swapped/a"), changed_since=("new/a", "swapped"))
    assert project.keeper.plan("t", redo=False) == expected == project.undo()


@pytest.mark.parametrize("meanwhile", [False, True])
def test_nothing_goes_through_a_link(project, tmp_path, monkeypatch, meanwhile):
    project.write({"a/b/edited": "0", "a/b/gone": "0"})
    with project.turn():
        project.write({"a/b/edited": "1", "a/b/new": "1"})
        (project / "a/b/gone").unlink()

    def swap():
        (project / "a").rename(tmp_path / "outside")
        (project / "a").symlink_to(tmp_path / "outside")

    if meanwhile:
        monkeypatch.setattr(keeper, "carry_out", lambda *given: (swap(), restoring.carry_out(*given)))
    else:
        swap()
    assert project.undo() == Plan(changed_since=("a/b/edited", "a/b/gone", "a/b/new"))
    assert {path.name: path.read_text() for path in tmp_path.glob("outside/b/*")} == {
        "edited": "1",
        "new": "1",
    }


def test_hard_links_and_setuid_are_not_restored(project, tmp_path):
    project.write({"f": "0"})
    (project / "f").chmod(0o6755)
    (tmp_path / "twin").hardlink_to(project / "f")
    with project.turn():
        project.write({"f": "1"})
    project.undo()
    assert ((project / "f").stat().st_mode & 0o7777, (tmp_path / "twin").read_text()) == (0o755, "1")


def test_a_damaged_blob_is_not_written(project):
    project.write({"f": "0"})
    with project.turn():
        project.write({"f": "1"})
    project.sql("UPDATE blobs SET packed = ?", zlib.compress(b"wrong"))
    assert project.undo() == Plan(failed=("f",))
    assert (project / "f").read_text() == "1"
    assert project.keeper.diff("t")[0].is_cut


def test_a_full_disk_leaves_the_file_whole(project, monkeypatch):
    project.write({"f": "0"})
    with project.turn():
        project.write({"f": "1"})
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", refusing(errno.ENOSPC))
        assert project.undo() == Plan(failed=("f",))
    assert [path.read_text() for path in project.root.iterdir()] == ["1"]


def test_a_full_store_fails_the_turn_alone(project):
    project.keeper.begin(project.root, "t")
    with project.keeper._current_store().transaction() as db:
        db.execute("PRAGMA max_page_count = 1")
    project.write({"f": os.urandom(10**5)})
    assert project.gap() is Gap.FAILED
    project.restart()
    with project.turn("next"):
        pass


@pytest.mark.parametrize("intact", [0, 100, 8192])
def test_a_damaged_store_is_replaced(project, intact):
    with project.turn("old"):
        project.write({"f": "0"})
    project.restart()
    content = project.store.read_bytes()
    project.store.write_bytes(content[:intact].ljust(len(content), b"x"))
    with project.turn():
        project.write({"f": "1"})
    assert (project.gap("old"), project.kinds()) == (Gap.EXPIRED, {"f": "changed"})


def test_an_unwritable_store(project):
    project.store.parent.touch()
    project.keeper.warm(project.root)
    project.keeper.begin(project.root, "t")
    project.keeper.prune(time.time())
    assert (project.keeper.open_turns(), project.gap()) == ([], Gap.FAILED)


def test_a_project_that_is_gone(project):
    with project.turn("old"):
        project.write({"f": "0"})
    project.keeper.begin(project.root, "t")
    shutil.rmtree(project.root)
    assert project.gap() is Gap.FAILED
    with pytest.raises(NotRecorded):
        project.undo("old")


@pytest.mark.parametrize("name", ["snapshots.db", "state/snapshots.db"])
def test_a_store_in_the_project_is_not_covered(project, name):
    project.keeper = Keeper(project / name)
    with project.turn():
        pass
    assert project.kinds() == {}


def test_pruning_by_size_and_by_age_shrinks_the_file(project, monkeypatch):
    for number in range(8):
        with project.turn(str(number)):
            project.write({"f": os.urandom(2**18)})
    monkeypatch.setattr(limits, "MAX_STORE_BYTES", 2**20)
    project.keeper.prune(time.time())
    assert project.store.stat().st_size <= 2**20
    assert (project.gap("0"), project.undo("7")) == (Gap.EXPIRED, Plan(written=("f",)))
    project.keeper.prune(time.time() + limits.MAX_AGE_SECONDS + 1)
    assert project.gap("7") is Gap.EXPIRED
    assert project.sql("SELECT * FROM entries") == []
    assert sum(path.stat().st_size for path in project.store.parent.iterdir()) < 2**17


@pytest.mark.needs("git")
@pytest.mark.parametrize("place", [".", "nested", "worktree"])
@pytest.mark.parametrize(
    ("command", "moved"), [("status", False), ("commit --allow-empty -m 2", True), ("checkout -b b", True)]
)
def test_moving_git_is_noticed(project, tmp_path, place, command, moved):
    def git(folder, words):
        identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        subprocess.run(["git", *identity, *words.split()], cwd=folder, env=environment, check=True)

    repository = tmp_path / "main" if place == "worktree" else project / place
    repository.mkdir(exist_ok=True)
    git(repository, "init")
    git(repository, "commit --allow-empty -m 1")
    if place == "worktree":
        git(repository, f"worktree add {project / place}")
    with project.turn():
        git(project / place, command)
    assert project.keeper.end("t") == Changes(moved_git=moved)
