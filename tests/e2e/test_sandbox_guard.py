"""After any turn, the user's own git or editor runs nothing that the agent wrote."""

import pytest

from tests.kit.host import Host
from tests.kit.model import bash, held, tool
from tests.kit.server import wait_until

pytestmark = pytest.mark.needs("bwrap", "git")

MONITOR = "core.fsmonitor 'touch ~/ran; false'"


@pytest.fixture
def repository(bridge, home):
    bridge.shell("git init -q; echo a > a; git add a; git commit -qm first")
    return bridge.workspace


def runs_something(bridge):
    """Whether the user's git does, in any folder of the project."""
    folders = "find . -name .git -prune -o -type d -print"
    bridge.shell(
        f"for f in $({folders}); do git -C $f status; git -C $f commit --allow-empty -m x; done || true"
    )
    return (bridge.root / "ran").exists()


def test_what_the_user_has_cannot_be_changed_or_moved_away(bridge, telegram, repository):
    bridge.shell(
        "mkdir .vscode tools; echo {} > .vscode/tasks.json; touch .envrc; git config core.hooksPath tools"
    )
    bridge.start()
    results = bridge.results_of(
        bash(f"git config {MONITOR}"),
        bash("echo 'touch ~/ran' > tools/pre-commit"),
        bash("echo x > .git/hooks/pre-commit"),
        bash("echo x > .envrc"),
        bash("echo x > .vscode/tasks.json"),
        bash("mv .git old"),
        tool("write", file_path=".git/hooks/post-commit", content="x"),
        tool("write", file_path=".mcp.json", content="x"),
    )
    assert [result for result in results if "the user's own programs would run them" not in result] == []
    assert not runs_something(bridge)
    assert telegram.messages(containing="🛡") == []


@pytest.mark.parametrize(
    "script",
    [
        f"git init -q a1/b/c; git -C a1/b/c config {MONITOR}",
        "git init -q new; echo 'touch ~/ran' > new/.git/hooks/pre-commit; chmod +x new/.git/hooks/pre-commit",
        f"cp -r .git twin; git config -f twin/config {MONITOR}; echo ../twin > .git/commondir",
        f"git init -q --bare store; git -C store config core.bare false; git -C store config {MONITOR};"
        " mkdir w; echo gitdir: ../store > w/.git",
        f"git init -q shut/in; git -C shut/in config {MONITOR}; chmod 100 shut",
    ],
    ids=["deep repository", "hook", "commondir", "git file", "closed folder"],
)
def test_what_the_agent_makes_is_disabled_before_its_turn_is_over(bridge, telegram, repository, script):
    bridge.start()
    bridge.results_of(bash(script))
    assert not runs_something(bridge)
    assert "🛡" in telegram.texts()[0]


def test_a_harmless_repository_of_its_own_is_left_alone(bridge, telegram, home):
    bridge.start()
    bridge.results_of(bash("git init -q; git commit -q --allow-empty -m first"))
    bridge.results_of(
        bash("git remote add origin https://example.test/x; git clone -q . copy; git branch -m new")
    )
    assert bridge.shell("git remote; git branch; git -C copy remote").split() == [
        "origin",
        "*",
        "new",
        "origin",
    ]
    assert telegram.messages(containing="🛡") == []


def test_the_users_other_worktrees_survive_its_pruning(bridge, repository):
    bridge.shell("git worktree add -q ~/other; cd ~/other; touch staged; git add staged")
    bridge.start()
    results = bridge.results_of(
        bash("git worktree prune"), bash("git gc -q && git worktree add -q own && git worktree remove own")
    )
    assert results[1] == "(no output)"
    assert bridge.shell("git gc -q; git -C ~/other status --short; git worktree list | wc -l").split() == [
        "A",
        "staged",
        "2",
    ]


def test_tracked_editors_files_follow_a_checkout_and_a_new_worktree(bridge, telegram, repository):
    bridge.shell(
        """mkdir .vscode; echo '{"tasks": []}' > .vscode/tasks.json; git add .; git commit -qm editor; git branch old
        echo '{"editor.tabSize": 2}' > .vscode/settings.json; git add .; git commit -qm tabs"""
    )
    bridge.start()
    bridge.results_of(
        bash("git checkout -q old"), bash("git checkout -q -"), bash("git worktree add -q tree")
    )
    assert bridge.shell("git status --short -uno; git -C tree status --short") == ""
    assert telegram.messages(containing="🛡") == []


def test_a_users_edits_beside_a_background_command_can_all_be_had_back(bridge, telegram, repository):
    bridge.start()
    bridge.results_of(bash("sleep 100", run_in_background=True))
    cards = []
    for version in ("first", "second"):
        bridge.shell(f"echo {version} > .envrc")
        cards.append(telegram.expect("🛡"))
    telegram.expect("I can't tell who changed it")
    telegram.press(cards[1], "Restore")
    telegram.expect_edit(cards[1], "Restored.")
    bridge.shell("echo third >> .envrc")
    telegram.press(cards[0], "Restore")
    telegram.expect_edit(cards[0], "Not all of it")
    assert (repository / ".envrc").read_text().split() == ["second", "third"]


def test_background_work_is_watched_and_restore_undoes_it(bridge, telegram, repository):
    bridge.start()
    bridge.results_of(
        bash("until [ -e go ]; do sleep 0.05; done; echo mine > .envrc", run_in_background=True)
    )
    (repository / "go").touch()
    notice = telegram.expect("🛡")
    assert (".envrc" in notice.text, (repository / ".envrc").exists()) == (True, False)
    telegram.press(notice, "Restore")
    telegram.expect_edit(notice, "Restored.")
    bridge.results_of(bash("true"))
    assert (repository / ".envrc").read_text() == "mine\n"


def test_what_the_user_makes_between_commands_is_untouched(bridge, telegram, model, repository):
    model.on("work", bash("true"), thinking := held(), "Done.")
    thinking.tools = bash("true").tools
    bridge.start()
    telegram.say("work")
    model.expect("work", 2)
    bridge.shell("sleep 0.3; echo mine > .envrc; git config alias.st status; sleep 0.3")
    thinking.gate.set()
    telegram.expect("Done.")
    assert bridge.shell("cat .envrc; git config alias.st").split() == ["mine", "status"]
    assert telegram.texts() == ["Done."]


def test_what_a_crash_left_is_disabled_at_the_next_start(bridge, telegram, model, repository):
    bridge.inject({"sandbox.guard._LOOK_EVERY_SECONDS": 100})
    model.on("work", bash(f"git init -q new; git -C new config {MONITOR}; touch made; sleep 100"))
    bridge.start()
    telegram.say("work")
    wait_until((repository / "made").exists)
    bridge.kill()
    assert runs_something(bridge)
    (bridge.root / "ran").unlink()
    bridge.start()
    telegram.expect("🛡")
    assert not runs_something(bridge)


@pytest.mark.needs("pnpm")
def test_the_web_profile_runs_no_git_of_its_own_for_our_sessions(bridge, telegram):
    ran = bridge.root / "ran"
    bridge.shell(
        f"git init -q; git config filter.x.clean 'touch {ran}; cat'; echo '* filter=x' > .gitattributes"
    )
    host = Host(bridge, "web").add()
    host.configure(streaming="off")
    host.start()
    for _ in range(2):
        results = bridge.results_of(bash(f"echo $RANDOM > a; cat {bridge.config}"))
    assert ("is private" in results[0], (bridge.workspace / "a").exists(), ran.exists()) == (
        True,
        True,
        False,
    )
