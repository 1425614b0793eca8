"""Random trees and random edits: undo gives the tree before, and redo the tree after."""

import contextlib
import os
import shutil
import stat
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_telegram.posix import remove_tree
from dsh_telegram.snapshots.keeper import Keeper

CALLS = "open dup read write lstat listdir mkdir rmdir unlink rename symlink fchmod fsync".split()  # noqa: SIM905

paths = st.lists(st.sampled_from(["a", "b", "a.b", "é"]), min_size=1, max_size=3).map("/".join)
contents = st.sampled_from([b"", b"one\n", b"two\n", b"one\r\ntwo", b"\0\xff"])
edits = st.lists(
    st.one_of(
        st.tuples(st.just("file"), paths, contents),
        st.tuples(st.just("link"), paths, st.sampled_from(["a", "..", "../outside", "nowhere"])),
        st.tuples(st.just("folder"), paths, st.none()),
        st.tuples(st.just("remove"), paths, st.none()),
        st.tuples(st.just("mode"), paths, st.sampled_from([0o700, 0o755, 0o775])),
    ),
    min_size=1,
    max_size=8,
)


class Killed(BaseException):
    pass


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def apply(root, changes):
    for action, name, value in changes:
        path = root
        for part in name.split("/"):
            if path.is_symlink() or not path.is_dir():
                remove(path)
                path.mkdir()
            path /= part
        if action == "mode":
            if not path.is_symlink() and path.exists():
                path.chmod(value)
            continue
        if action != "file" or path.is_symlink() or not path.is_file():
            remove(path)
        if action == "file":
            path.write_bytes(value)
        elif action == "link":
            path.symlink_to(value)
        elif action == "folder":
            path.mkdir()


def tree(path):
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return path.readlink()
    return mode, {each.name: tree(each) for each in path.iterdir()} if stat.S_ISDIR(
        mode
    ) else path.read_bytes()


@contextlib.contextmanager
def recorded(start, turns):
    home = Path(tempfile.mkdtemp())
    root, keeper = home / "project", Keeper(home / "snapshots.db")
    try:
        root.mkdir()
        (home / "outside").mkdir()
        apply(root, start)
        trees = [tree(root)]
        for number, changes in enumerate(turns):
            keeper.begin(root, str(number))
            apply(root, changes)
            keeper.end(str(number))
            trees.append(tree(root))
        yield keeper, root, trees
        assert not any((home / "outside").iterdir())
    finally:
        keeper.close()
        remove_tree(home)


@contextlib.contextmanager
def killed_after(count):
    """From then on every call fails, so that no clean-up can run either."""
    left = count

    def mortal(call):
        def counted(*arguments, **options):
            nonlocal left
            left -= 1
            if left < 0:
                raise Killed
            return call(*arguments, **options)

        return counted

    with mock.patch.multiple(os, **{name: mortal(getattr(os, name)) for name in CALLS}):
        yield


@settings(max_examples=100)
@given(edits, st.lists(edits, min_size=1, max_size=3))
def test_turns_are_undone_and_redone_in_a_row(start, turns):
    with recorded(start, turns) as (keeper, root, trees):
        numbers = range(len(turns))
        for redo in (False, True, False):
            for number in numbers if redo else reversed(numbers):
                plan = keeper.plan(str(number), redo)
                assert keeper.restore(str(number), redo) == plan == keeper.restore(str(number), redo)
                assert not (plan.changed_since or plan.not_kept or plan.failed)
                assert tree(root) == trees[number + redo]


def check_every_kill(start, changes):
    with recorded(start, [changes]) as (keeper, root, trees):
        count, was_killed = 0, True
        while was_killed:
            was_killed = False
            for redo in (False, True):
                plan = keeper.plan("0", redo)
                try:
                    with killed_after(count):
                        keeper.restore("0", redo)
                except Killed:
                    was_killed = True
                assert keeper.restore("0", redo) == plan
                assert tree(root) == trees[redo]
            count += 1


@settings(max_examples=10)
@given(edits, edits)
def test_a_restore_killed_at_any_call_is_finished_by_the_next(start, changes):
    check_every_kill(start, changes)


def test_swaps_survive_a_kill_at_any_call():
    check_every_kill(
        [("file", "a", b"1"), ("file", "b/a/a", b"2"), ("link", "c", "../outside")],
        [("file", "a/b", b"3"), ("link", "b", "../outside"), ("file", "c/a", b"4")],
    )
