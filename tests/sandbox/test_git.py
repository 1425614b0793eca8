import os
import shutil
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dsh_telegram.sandbox import judging
from dsh_telegram.sandbox.git import Git, is_harmless, write_config
from dsh_telegram.sandbox.judging import Spell
from dsh_telegram.sandbox.survey import Finding, Kind

pytestmark = pytest.mark.needs("git")

AWKWARD = 'aZ."\\[]#;= \t\r\bü'
keys = st.just("core.name") | st.text(AWKWARD, max_size=5).map("remote.{}.url".format)


def finding(kind, content=b"", changed_at=0):
    return Finding(kind, "", changed_at, content)


@settings(max_examples=60)
@given(st.lists(st.tuples(keys, st.text(AWKWARD + "\n", max_size=8)), max_size=6))
@example([("bare", "x"), ("remote..url", '"\n[core]\n\tpager = x\\')])
def test_git_reads_back_exactly_what_was_written(entries):
    assert Git(shutil.which("git"), {}).parse_config(os.fsencode(write_config(entries))) == entries


def test_a_configuration_is_read_without_its_includes_and_a_broken_one_not_at_all(git, make):
    other = make("other", "[core]\npager = x")
    entries = git.parse_config(f"[Core]\nBare\n[include]\npath = {other}".encode())
    assert entries == [("core.bare", "true"), ("include.path", str(other))]
    assert git.parse_config(b"[core") is None


def test_the_users_name_is_found_in_either_of_their_files(git, make, home):
    make(".config/git/config", "[user]\nname = Ann\nemail = old@example.org")
    make(".gitconfig", "[user]\nemail = new@example.org")
    assert dict(git.users_config(home)) == {"user.name": "Ann", "user.email": "new@example.org"}


def test_what_git_itself_writes_in_a_clone_is_harmless(git, run_git, home):
    run_git("", "init", "first")
    run_git("", "clone", "first", "second")
    entries = git.parse_config((home / "second/.git/config").read_bytes())
    assert entries and all(map(is_harmless, entries))


def test_no_entry_that_starts_a_program_is_kept_unless_it_is_the_users():
    keys = ["core.fsmonitor", "core.hookspath", "alias.st", "include.path", "remote.a.uploadpack"]
    keys += ["filter.a.clean", "submodule.a.update", "remote.ext::x.promisor"]
    planted = [(key, "x") for key in keys]
    planted += [("remote.a.url", "ext::x"), ("remote.a.url", "-oProxyCommand=x"), ("core.worktree", "../..")]
    safe = [("core.pager", "less"), ("user.name", "Ann"), ("core.worktree", "../sub")]
    assert judging.safe_entries("/p/.git/config", planted + safe, safe[:1], ["/p"]) == safe


def test_a_file_is_the_agents_only_if_it_could_write_it_then():
    early, held, late = spells = [Spell(10, 20), Spell(10, 40, held={"/p/.git"}), Spell(30)]

    def suspects(path, changed_at):
        return judging.suspects(path, finding(Kind.PROGRAM, changed_at=changed_at), spells, last_look=5)

    assert suspects("/p/.envrc", 15) == [early, held]
    assert suspects("/p/.git/config", 25) == []
    assert suspects("/p/.git/config", 1) == [early, late]  # an old file that was moved into place


@pytest.mark.parametrize(
    ("name", "kind", "content", "expected"),
    [
        ("sub/.git", Kind.POINTER, b"gitdir: ../.git\r\n", True),
        ("sub/.git", Kind.POINTER, b"gitdir: ../link/../.git", False),
        ("sub/.git", Kind.POINTER, b"gitdir: ../.git\0", False),
        (".git/commondir", Kind.POINTER, b"../elsewhere", False),
        (".git/commondir", Kind.POINTER, None, False),
        (".vscode/settings.json", Kind.EDITOR, b'{"[python]": {"editor.tabSize": 4}}', True),
        (".vscode/settings.json", Kind.EDITOR, b'{"[python]": {"git.path": "x"}}', False),
        (".vscode/settings.json", Kind.EDITOR, b'{"editorconfig.path": "x"}', False),
        pytest.param(".vscode/settings.json", Kind.EDITOR, b"[" * 10_000, False, id="deep"),
        (".vscode/tasks.json", Kind.EDITOR, b"{}", False),
        (".git/hooks/pre-commit", Kind.PROGRAM, b"", False),
    ],
)
def test_only_known_contents_run_nothing(make, home, name, kind, content, expected):
    make("link", to="far/away")
    assert judging.runs_nothing(f"{home}/{name}", finding(kind, content), {f"{home}/.git"}) is expected


def test_the_files_that_a_configuration_names_are_found(make, home):
    script = make("p/clean.py")
    entries = [
        ("core.hookspath", ".husky/_"),
        ("includeif.gitdir:~/.path", "~/more"),
        ("user.name", "clean.py"),
    ]
    found = judging.named_programs(home / "p/.git", [*entries, ("filter.a.clean", "python 'clean.py' %f")])
    assert list(found) == [home / "p/.husky", home / "more", script]


def test_files_that_run_by_themselves_are_known_by_name():
    named = ["p/.git", "p/a/.GIT/config", "p/.git/modules/a/hooks/x", "p/.envrc", "p/.idea/runs/a.xml"]
    others = ["p/config", "p/src/hooks/a.js", "p/.git/info/exclude", "p/.gitignore"]
    assert [name for name in named + others if judging.is_named_like_one(Path(name))] == named
