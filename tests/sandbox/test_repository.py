import pytest

from dsh_telegram.sandbox.repository import Repository, find_repository

pytestmark = pytest.mark.needs("git")


@pytest.fixture
def top(make, run_git, home):
    for name in ("app/main.py", "lib/tracked.py"):
        make(f"top/{name}")
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        run_git("top", *words)
    return home / "top"


def test_a_subfolder_a_worktree_and_a_submodule_find_their_repository(top, git, run_git, home):
    run_git("top", "worktree", "add", "../tree")
    run_git("top", "submodule", "add", str(top), "inner")
    assert find_repository(top / "app", home, git, home / "scratch") == Repository(top, top / ".git")
    assert find_repository(home / "tree", home, git, home / "scratch") == Repository(
        home / "tree", top / ".git"
    )
    assert find_repository(top / "inner", home, git, home / "scratch") == Repository(
        top / "inner", top / ".git/modules/inner"
    )


def test_the_home_folders_repository_is_not_the_projects(top, git):
    assert find_repository(top / "app", top, git, top / "scratch") is None


def test_a_forged_pointer_is_not_believed(top, git, run_git, make, home):
    run_git("top", "worktree", "add", "../tree")
    for pointer in ("../top/.git", "../top/.git/worktrees/tree", "/", "", "a\0b", "x" * 5000):
        make("project/.git", f"gitdir: {pointer}\n")
        assert find_repository(home / "project", home, git, home / "scratch") is None
    make("linked/.git", to="top/.git")
    assert find_repository(home / "linked", home, git, home / "scratch") is None


def test_a_folder_that_is_only_named_worktrees_does_not_open_its_parent(git, make, home):
    make("worktrees/other/gitdir", str(make("project/.git", "gitdir: ../worktrees/other")))
    assert find_repository(home / "project", home, git, home / "scratch") is None


def test_a_repository_in_the_agents_cache_is_not_believed(git, run_git, make, home):
    run_git("", "init", "--bare", "scratch/cache/made")
    marker = make("project/.git", "gitdir: ../scratch/cache/made/worktrees/a")
    make("scratch/cache/made/worktrees/a/gitdir", str(marker))
    assert find_repository(home / "project", home, git, home / "scratch") is None
