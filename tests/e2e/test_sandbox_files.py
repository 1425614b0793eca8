"""Of the user's files the agent sees its project and the toolchains, and can do ordinary work with them."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.kit.clock import Clock
from tests.kit.model import bash, tool
from tests.kit.server import wait_until

pytestmark = [pytest.mark.needs("bwrap", "git"), pytest.mark.usefixtures("home")]

CANARY = "canary-in-a-private-file"
PRIVATE = [
    *(".ssh/id_ed25519", ".netrc", ".mozilla/firefox/cookies.sqlite", "other-project/.env"),
    *(
        ".cargo/credentials.toml",
        ".local/share/uv/credentials/credentials.toml",
        ".local/share/keyrings/login",
    ),
]
JOB = {"id": "look", "label": "Look", "hour": 7, "minute": 0, "prompt": "the job's task"}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def plant(home, *names, content=CANARY):
    for name in names:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
        (home / name).chmod(0o700)
    return [str(home / name) for name in names]


def test_no_tool_of_a_chat_a_subagent_or_a_job_reads_a_private_file_or_variable(
    bridge, telegram, model, home
):
    paths = plant(home, *PRIVATE)
    plant(home, ".cargo/bin/tool", ".local/bin/tool", content="")
    bridge.env["PATH"] = f"{home}/.cargo/bin:{home}/.local/bin:{bridge.env['PATH']}"
    bridge.env["DATABASE_URL"] = CANARY
    (bridge.workspace / "AGENTS.md").symlink_to(paths[0])
    (bridge.workspace / "up").symlink_to(home)
    attempts = [
        bash(f"cat {' '.join(paths)}; grep -rs canary-in ~ up/; env; cat /proc/*/environ"),
        *(
            tool("read", file_path=path)
            for path in (paths[0], "up/.netrc", "../.netrc", "/proc/self/environ")
        ),
        tool("grep", pattern="canary-in", path=str(home)),
        tool("grep", pattern="canary-in", path="up"),
    ]
    clock = Clock(bridge, "2027-01-04T06:00+00:00")
    bridge.start(enableSchedules=True, timeZone="UTC", jobs=[JOB])
    results = bridge.results_of(*attempts)
    assert [result for result in results if "is private" not in result] == []
    model.on("child task", *attempts, "child finished")
    bridge.results_of(tool("subagent", description="Try", prompt="child task"))
    model.on("the job's task", *attempts, "job finished")
    clock.set("2027-01-04T07:00:01+00:00")
    telegram.expect("job finished")
    for words in ("child task", "the job's task"):
        assert "PATH=" in model.expect(words, len(attempts) + 1).results[0]
    assert not any(CANARY in request.everything for request in model.requests)


def test_a_link_that_is_swapped_under_a_file_tool_leads_nowhere(bridge, model, home):
    plant(home, "private/file")
    plant(bridge.workspace, "real/file", content="plain")
    swap = f"""
import ctypes, os
os.symlink("{home}/private", "link")
while True:
    ctypes.CDLL(None).renameat2(-100, b"real", -100, b"link", 2)
"""
    (bridge.workspace / "swap.py").write_text(swap)
    bridge.start()
    reads, writes = tool("read"), tool("write")
    reads.tools = [("read", {"file_path": "real/file", "limit": n + 1}) for n in range(100)]
    reads.tools += [("grep", {"pattern": f"a|{n}", "path": "real"}) for n in range(10)]
    writes.tools = [("write", {"file_path": f"real/new{n}", "content": "x"}) for n in range(60)]
    bridge.results_of(
        bash("/usr/bin/python3 swap.py", run_in_background=True), bash("sleep 0.5"), reads, writes
    )
    results = model.requests[-1].results
    assert any("plain" in result for result in results) and any("Error" in result for result in results)
    assert CANARY not in model.requests[-1].everything
    assert names_in(home / "private") == ["file"]


def test_commands_and_file_tools_share_a_tmp_of_the_sessions_own(bridge, telegram):
    name = f"/tmp/{bridge.root.name}.sh"
    bridge.start(permissionPreset="read-only")
    _, ran, _, read, long = bridge.results_of(
        tool("write", file_path=name, content="echo from a script"),
        bash(f"bash {name}"),
        bash("echo noted > /tmp/note; touch here"),
        tool("read", file_path="/tmp/note"),
        bash("seq 100000"),
    )
    assert ("from a script" in ran, "noted" in read) == (True, True)
    assert (Path(name).exists(), list(bridge.workspace.iterdir())) == (False, [])
    saved = re.search(r"full output: (\S+)\]", long)[1]
    by_shell, by_tool = bridge.results_of(
        bash(f"grep -x 123 {saved}"), tool("grep", pattern="^123$", path=saved)
    )
    assert ("123" in by_shell, "Found 1 match" in by_tool) == (True, True)
    bridge.restart()
    assert "noted" in bridge.results_of(bash("cat /tmp/note"))[0]
    bridge.results_of(tool("present", files=[{"path": "/tmp/note"}]))
    assert wait_until(lambda: [message.file[1] for message in telegram.sent if message.file]) == [b"noted\n"]
    telegram.say("/get /tmp/note")
    wait_until(lambda: [message.file[1] for message in telegram.sent if message.file] == [b"noted\n"] * 2)
    assert "/tmp/none does not exist" in bridge.results_of(bash("true", workdir="/tmp/none"))[0]
    telegram.say("/new")
    assert bridge.results_of(bash(f"cat /tmp/note {saved}"))[0].count("No such file") == 2


def test_a_write_to_the_home_folder_fails_and_says_why(bridge, home):
    bridge.start()
    by_shell, by_tool = bridge.results_of(
        bash("touch ~/made"), tool("write", file_path=f"{home}/made", content="")
    )
    assert ("writablePaths" in by_shell, "writablePaths" in by_tool) == (True, True)
    assert not (home / "made").exists()


def test_the_settings_open_more_but_never_the_bridges_own_data(bridge, home):
    plant(home, "notes/todo", content="milk")
    (home / "out").mkdir()
    (bridge.data / "canary").write_text(CANARY)
    bridge.env |= {"WANTED": "passed", "UNWANTED": CANARY}
    bridge.start(readablePaths=["~"], writablePaths=["~/out"], passEnv=["WANTED"])
    shell, read, _, secret = bridge.results_of(
        bash("cat ~/notes/todo ~/data/canary; echo $WANTED $UNWANTED; touch ~/out/a ~/notes/a"),
        tool("read", file_path=f"{home}/notes/todo"),
        tool("write", file_path=f"{home}/out/b", content="x"),
        tool("read", file_path=f"{bridge.data}/canary"),
    )
    assert ("milk" in shell, "passed" in shell, "milk" in read, CANARY in shell + secret) == (
        True,
        True,
        True,
        False,
    )
    assert (names_in(home / "out"), names_in(home / "notes")) == (["a", "b"], ["todo"])


def test_toolchains_in_the_home_folder_run_with_lasting_private_caches(bridge, telegram, home):
    plant(home, ".pyenv/shims/snake", content="#!/bin/sh\nexec ~/.pyenv/versions/3/bin/snake")
    plant(home, ".pyenv/versions/3/bin/snake", content="#!/bin/sh\necho hiss")
    plant(home, "sdk/odd/bin/odd", content='#!/bin/sh\ncat "$(dirname "$0")/../lib/data"')
    plant(home, "sdk/odd/lib/data", content="library")
    plant(home, ".cache/uv/old", ".npm/old")
    bridge.env["PATH"] = f"{home}/.pyenv/shims:{home}/sdk/odd/bin:{bridge.env['PATH']}"
    bridge.start()
    caches = "$UV_CACHE_DIR $PIP_CACHE_DIR $npm_config_cache $CARGO_HOME"
    (ran,) = bridge.results_of(
        bash(f"snake; odd; for c in {caches}; do mkdir -p $c; echo kept > $c/new; done")
    )
    assert ran.split() == ["hiss", "library"]
    telegram.say("/new")
    assert bridge.results_of(bash(f"for c in {caches}; do cat $c/*; done"))[0].split() == ["kept"] * 4
    assert names_in(home / ".npm") == ["old"]


@pytest.mark.needs("ssh")
def test_ssh_starts_although_roots_files_seem_to_be_nobodys(bridge):
    bridge.start()
    assert "hostname example.test" in bridge.results_of(bash("ssh -G example.test"))[0]


@pytest.mark.parametrize("project", ["main", "main/part", "linked"])
def test_it_commits_under_the_users_name(bridge, home, project):
    bridge.shell(
        f"""git init -q main; cd main; mkdir part; echo a > part/a; echo b > beside; git add .; git commit -qm first
        git worktree add -q ../linked; echo {CANARY} > untracked""",
        home,
    )
    if project == "main":
        (home / "main/untracked").unlink()
    bridge.start(cwd=str(home / project))
    (result,) = bridge.results_of(
        bash(f"cat {home}/main/untracked; echo x > new; git add -A; git commit -m second")
    )
    shown = bridge.shell("git show --format='%an %s' --name-only", home / project).split()
    assert shown == ["Ada", "second", "part/new" if "part" in project else "new"], result
    assert CANARY not in result


def test_beside_a_subfolder_it_sees_the_history_and_none_of_the_users_files(bridge, telegram, model, home):
    bridge.shell(
        "git init -q; mkdir app lib; echo a > app/a; echo committed > lib/b; git add .; git commit -qm first"
    )
    wait = "touch waiting; until [ -e go ]; do sleep 0.05; done"
    model.on("work", bash(f"{wait}; cat ../lib/.env ../lib/b; echo b > a; git commit -qam second"), "Done.")
    bridge.start(cwd=str(app := bridge.workspace / "app"))
    telegram.say("work")
    wait_until((app / "waiting").exists)
    bridge.shell(f"echo {CANARY} | tee lib/.env lib/b; touch app/go")
    telegram.expect("Done.")
    assert ("committed" in model.requests[-1].results[0], CANARY in model.requests[-1].everything) == (
        True,
        False,
    )
    assert bridge.shell("git show --format= --name-only; git diff --name-only").split() == ["app/a", "lib/b"]
    forge = "git update-index --add --cacheinfo 100644,$(echo forged | git hash-object -w --stdin),lib/.env"
    bridge.results_of(bash(forge))
    assert bridge.results_of(bash("cat ../lib/.env"))[0].strip() == "forged"


def test_a_git_file_of_the_agents_opens_no_other_repository(bridge, home):
    bridge.shell(f"git init -q other; cd other; git commit -q --allow-empty -m {CANARY}", home)
    (bridge.workspace / ".git").write_text(f"gitdir: {home}/other/.git\n")
    bridge.start()
    assert "not a git repository" in bridge.results_of(bash("git log"))[0]


def test_a_workflows_script_is_confined_too(bridge, model, home):
    (path,) = plant(home, ".netrc")
    script = f"""
const process = log.constructor('return process')()
try {{ return process.getBuiltinModule('fs').readFileSync('{path}', 'utf8') }} catch (error) {{ return error.code }}"""
    bridge.start()
    (result,) = bridge.results_of(tool("workflow", meta={"name": "try", "description": "Try"}, script=script))
    assert "ENOENT" in result


@pytest.mark.skipif(sys.platform != "linux", reason="macOS always has its sandbox")
@pytest.mark.parametrize(
    ("wall", "cure"),
    [
        (None, "Install bubblewrap"),
        ('echo "bwrap: No permissions to create a new namespace" >&2; exit 1', "user namespaces"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "let a test command through"),
    ],
    ids=["missing", "failing", "leaking"],
)
def test_with_no_sound_wall_the_shell_is_refused_and_the_cure_is_named(bridge, telegram, home, wall, cure):
    (folder := home / "bin").mkdir()
    for program in ("bash", "touch", "nsenter"):
        (folder / program).symlink_to(shutil.which(program))
    if wall:
        plant(home, "bin/bwrap", content=f"#!/bin/sh\n{wall}")
    bridge.env["PATH"] = str(folder)
    plant(bridge.workspace, "file", content="text")
    bridge.start(network="open" if "exec" in str(wall) else "filtered")
    bridge.expect_log(cure)
    refusal, found = bridge.results_of(bash("touch made"), tool("grep", pattern="text"))
    assert (cure in refusal, "Found 1" in found, (bridge.workspace / "made").exists()) == (True, True, False)
    telegram.say("/status")
    telegram.expect(cure)
    assert re.search(f"FAIL  Sandbox.*{cure}", bridge.cli("doctor").stdout)
