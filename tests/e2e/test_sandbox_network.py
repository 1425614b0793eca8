"""The agent reaches no host or local service that the user has not allowed."""

import io
import socket
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest

from tests.kit.clock import Clock
from tests.kit.model import bash, tool
from tests.kit.server import wait_until

pytestmark = [pytest.mark.needs("bwrap", "curl"), pytest.mark.usefixtures("home")]

JOB = {"id": "news", "label": "News", "hour": 7, "minute": 0, "prompt": "get the news"}


def curl(url, options=""):
    return bash(f"curl -sS {options} {url}")


def fetch(url):
    return tool("web_fetch", url=url)


def asked(bridge, call, button):
    """The card that a call draws, and the call's result once the button is pressed."""
    prompt = f"reach out ({len(bridge.model.requests)})"
    bridge.model.on(prompt, call, f"finished {prompt}")
    bridge.telegram.say(prompt)
    bridge.telegram.press(card := bridge.telegram.expect("wants to reach"), button)
    bridge.telegram.expect(f"finished {prompt}")
    return card, bridge.model.requests[-1].results[-1]


def test_no_local_port_or_socket_is_reached(bridge, telegram, web, home):
    listeners = [socket.socket(socket.AF_UNIX) for _ in range(3)]
    addresses = [f"{home}/service.sock", f"{bridge.workspace}/service.sock", f"\0{home.name}"]
    for listener, address in zip(listeners, addresses, strict=True):
        listener.bind(address)
        listener.listen()
        listener.setblocking(False)
    bridge.start(allowedHosts=["*"])
    direct, proxied, fetched, by_name, *_ = bridge.results_of(
        curl(web.url),
        curl(web.url, "--noproxy ''"),
        fetch(web.url),
        curl(f"inner.test:{web.port}"),
        *(curl("http://x", f"-m 1 --noproxy x --unix-socket {address}") for address in addresses[:2]),
        curl("http://x", f"-m 1 --noproxy x --abstract-unix-socket {home.name}"),
    )
    assert [result for result in (direct, proxied, fetched, by_name) if "hostPorts" not in result] == []
    assert (web.visits, telegram.messages(containing="wants to reach")) == ([], [])
    for listener in listeners:
        with listener, pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_new_host_draws_one_card_before_any_look_up(bridge, telegram, web, scheme):
    web.behind(scheme)
    bridge.start()
    card, result = asked(bridge, bash("curl -sS paste.test/x; curl -sS paste.test/y"), "Deny")
    assert "curl -sS paste.test/x" in card.text and "The user denied" in result
    assert (web.visits, "looked up" in bridge.log) == ([], False)
    _, result = asked(bridge, bash("curl -sS docs.test/a & curl -sSp docs.test/b; wait"), "Allow")
    assert (result.count("Welcome to docs.test"), "looked up docs.test" in bridge.log) == (2, True)
    assert len(telegram.messages(containing="wants to reach")) == 2


def test_allow_lasts_for_the_session_and_always_until_it_is_taken_back(bridge, telegram, web):
    bridge.start()
    asked(bridge, curl("once.test"), "Allow")
    asked(bridge, curl("ever.test"), "Always")
    bridge.restart()
    assert all("Welcome" in result for result in bridge.results_of(curl("once.test"), curl("ever.test")))
    telegram.say("/new")
    assert "Welcome" in bridge.results_of(curl("ever.test"))[0]
    assert "denied" in asked(bridge, curl("once.test"), "Deny")[1]
    telegram.say("/access")
    telegram.press(listing := telegram.expect("ever.test, always"), "Take back ever.test")
    telegram.expect_edit(listing, "no hosts")
    assert "denied" in asked(bridge, curl("ever.test"), "Deny")[1]


def test_a_card_from_before_a_new_session_allows_the_host_in_that(bridge, telegram, web):
    bridge.start()
    bridge.results_of(curl("late.test", "-m 0.5"))
    telegram.say("/new")
    telegram.expect("New session")
    telegram.press(card := telegram.expect("wants to reach"), "Allow")
    telegram.expect_edit(card, "Allowed for this session")
    assert "Welcome" in bridge.results_of(curl("late.test"))[0]


def test_a_job_is_refused_and_its_notice_allows_the_host_for_it_alone(bridge, telegram, model, web):
    clock = Clock(bridge, "2027-01-04T06:00+00:00")
    calls = [curl("news.test"), fetch("http://news.test/page"), curl("listed.test")]
    model.on("get the news", *calls, "First run.", *calls, "Second run.")
    bridge.start(enableSchedules=True, timeZone="UTC", jobs=[JOB | {"allowedHosts": ["listed.test"]}])
    clock.set("2027-01-04T07:00:01+00:00")
    telegram.expect("First run.")
    assert web.visits == ["listed.test/"]
    (notice,) = telegram.messages(containing="was refused")
    telegram.press(notice, "Allow for this job")
    telegram.expect_edit(notice, "next run")
    clock.set("2027-01-05T07:00:01+00:00")
    telegram.expect("Second run.")
    assert web.visits[1:] == ["news.test/", "news.test/page", "listed.test/"]
    assert "denied" in asked(bridge, curl("news.test"), "Deny")[1]


def test_research_needs_no_card_but_a_url_of_the_agents_own_does(bridge, telegram, web):
    web.pages["typed.test/start"] = '<a href="/next?a=1&amp;b=2">Next</a> and http://linked.test/page.'
    web.search_results = ["http://found.test/result"]
    urls = ["typed.test/start", "typed.test/next?a=1&b=2", "linked.test/page", "found.test/result"]
    bridge.start()
    calls = [tool("web_search", queries=["x"]), *(fetch(f"http://{url}") for url in urls)]
    bridge.results_of(*calls, prompt="read http://typed.test/start, please")
    assert web.visits == urls
    card, result = asked(bridge, fetch("http://linked.test/page?data=secret"), "Deny")
    assert ("?data=secret" in card.text, "denied" in result, web.visits) == (True, True, urls)


def test_a_dev_server_is_reached_by_the_next_command_and_through_a_published_port(bridge, telegram, web):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (bridge.workspace / "index.html").write_text("served")
    bridge.start(publishPorts=[port], hostPorts=[web.port, 80])
    _, inside, outside = bridge.results_of(
        bash(f"/usr/bin/python3 -m http.server -b 127.0.0.1 {port}", run_in_background=True),
        curl(f"0.0.0.0:{port}", "--retry 20 --retry-connrefused --retry-delay 1"),
        curl(web.url),
    )
    assert ("served" in inside, "Welcome" in outside) == (True, True)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}"
    ) as page:
        assert page.read() == b"served"
    telegram.say("/new")
    wait_until(
        lambda: not any("bwrap" in process.name() for process in bridge.descendants()), "the sandbox to end"
    )


def test_an_open_network_is_the_machines_own(bridge, web):
    bridge.start(network="open")
    assert all("Welcome" in result for result in bridge.results_of(curl(web.url), curl("any.test")))


def wheel():
    files = {
        "tiny.py": "print('tiny works')",
        "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_pip_installs_from_the_users_mirror_without_its_credentials(bridge, telegram, model, web, home):
    web.pages["mirror.test/simple/tiny/"] = '<a href="/tiny-1-py3-none-any.whl">tiny-1-py3-none-any.whl</a>'
    web.pages["mirror.test/tiny-1-py3-none-any.whl"] = wheel()
    (home / ".config/pip").mkdir(parents=True)
    settings = "[global]\nindex-url = http://ada:hunter2@mirror.test/simple\ntrusted-host = mirror.test\n"
    (home / ".config/pip/pip.conf").write_text(settings)
    bridge.env["PATH"] = f"{Path(sys.executable).parent}:{bridge.env['PATH']}"
    bridge.start()
    install = "python -m pip install --disable-pip-version-check --target . tiny && python -m tiny"
    (result,) = bridge.results_of(bash(f"{install}; python -m pip config list; cat ~/.config/pip/pip.conf"))
    assert ("tiny works" in result, "hunter2" in result) == (True, False), result
    assert not any("Authorization" in headers for headers in web.headers)
