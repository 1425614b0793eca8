import shutil

import pytest

from tests.kit.clock import Clock
from tests.kit.model import bash, tool
from tests.kit.server import wait_until
from tests.kit.telegram import USER

pytestmark = pytest.mark.needs("bwrap")


@pytest.fixture
def code(bridge):
    for name in ("shop", "blog"):
        (skill := bridge.root / "code" / name / f".dsh/skills/{name}-deploy").mkdir(parents=True)
        (skill / "SKILL.md").write_text(f"---\nname: {name}-deploy\ndescription: Ship\n---\nShip it.")
        (bridge.root / "code" / name / "name.txt").write_text(name)
    bridge.configure(streaming="off", projects=[f"{bridge.root}/code/*"])
    return bridge.root / "code"


def test_each_topic_keeps_its_project_and_everything_follows_it(bridge, telegram, model, code):
    (code / "blog/bin").mkdir()
    (planted := code / "blog/bin/git").write_text(f"#!/bin/sh\ntouch {bridge.root}/ran\n")
    planted.chmod(0o755)
    bridge.env["PATH"] = f"{planted.parent}:{bridge.env['PATH']}"
    bridge.start()
    telegram.say("/project")
    card = telegram.expect("Which project?")
    assert list(card.buttons) == ["✓ workspace", "blog", "shop"]
    telegram.press(card, "shop")
    telegram.expect("Now in shop, in a new session")
    looks = (
        bash(f"cat name.txt; ls {code}/blog/bin {bridge.workspace}"),
        tool("read", file_path=f"{code}/blog/name.txt"),
    )
    shell, read = bridge.results_of(*looks, prompt="about the shop")
    assert (shell.startswith("shop"), shell.count("No such file"), "is private" in read) == (True, 2, True)
    wait_until(lambda: "shop_deploy" in telegram.menus[USER])
    with telegram.at_once():
        for text in ("/project Bl", "/get name.txt", "about the blog"):
            telegram.say(text)
    telegram.say("/get name.txt", topic=7)
    telegram.expect("no such file")
    assert model.expect("about the blog").prompts == ["about the blog"]
    wait_until(lambda: "blog_deploy" in telegram.menus[USER] and "shop_deploy" not in telegram.menus[USER])
    bridge.settle()
    bridge.restart()
    telegram.attach(b"x", "post.txt")
    bridge.settle()
    assert (code / "blog/telegram-files/post.txt").exists()
    assert [message.file[1] for message in telegram.sent if message.file] == [b"blog"]
    telegram.say("/sessions")
    telegram.expect("no earlier sessions")
    telegram.say("/project shop")
    telegram.expect("back in “about the shop”")
    telegram.say("more")
    assert model.expect("more").prompts == ["about the shop", "more"]
    assert not (bridge.root / "ran").exists()


def test_a_folder_that_cannot_be_used_is_named_and_messages_wait_for_another(bridge, telegram, model, code):
    bridge.start(projects=[f"{code}/*", str(bridge.root), f"{bridge.root}/missing"])
    telegram.say("/project /etc")
    card = telegram.expect("can't tell which project")
    assert ("holds the bridge's own data" in card.text, "missing is gone" in card.text) == (True, True)
    assert list(card.buttons) == ["✓ workspace", "blog", "shop"]
    telegram.say("/project shop")
    bridge.settle()
    shutil.rmtree(code / "shop")
    telegram.say("hello")
    telegram.press(telegram.expect("shop is gone"), "Project")
    telegram.press(
        wait_until(lambda: next((m for m in telegram.messages(containing="Which project?")[1:]), None)),
        "blog",
    )
    telegram.expect("echo: hello")
    bridge.settle()
    bridge.restart(projects=[])
    telegram.say("again")
    telegram.expect("no longer among the projects")


def test_a_job_runs_in_the_project_that_it_names_or_was_made_in(bridge, telegram, model, code):
    clock = Clock(bridge, "2027-01-04T05:59:00+00:00")
    job = {"id": "look", "hour": 6, "prompt": "named job", "project": "blog"}
    bridge.start(enableSchedules=True, timeZone="UTC", jobs=[job])
    telegram.say("/project shop")
    model.on("remind", tool("scheduled_jobs", action="create", prompt="made job", in_minutes=1))
    telegram.say("remind me")
    telegram.press(telegram.expect("Schedule"), "Schedule it")
    bridge.settle()
    clock.set("2027-01-04T06:00:30+00:00")
    assert (
        f"{code}/blog" in model.expect("named job").everything,
        f"{code}/shop" in model.expect("made job").everything,
    ) == (True, True)
    bridge.settle()
    bridge.restart(jobs=[job | {"project": "shop"}])
    clock.set("2027-01-05T06:00:00+00:00")
    assert f"{code}/shop" in model.expect("named job", 2).everything


def test_titles_tell_sessions_apart(bridge, telegram, model):
    bridge.start(streaming="off")
    for send in (
        lambda: telegram.say("hi"),
        lambda: telegram.forward("the build is red"),
        lambda: telegram.say("why?"),
    ):
        send()
        bridge.settle()
    telegram.say("/new")
    telegram.say("/sessions")
    (label,) = telegram.expect("Which session?").buttons
    assert label.startswith("hi · the build is red · ")
    assert "why" not in label
