import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.sandbox import bubblewrap, environment, seatbelt, toolchains
from dsh_telegram.sandbox.layout import Access, Layout

NONE, READ, WRITE = Access
paths = st.lists(st.sampled_from(["a", "ab", "b"]), max_size=4).map(lambda names: "/" + "/".join(names))


@given(st.dictionaries(paths, st.sampled_from(Access)), paths)
def test_file_tools_and_mounts_agree_on_every_path(places, path):
    layout = Layout(places)
    mounts = [access for place, access in layout.in_order() if os.path.commonpath([place, path]) == place]
    assert layout.access(path) is [NONE, *mounts][-1]
    assert layout.read_only().access(path) is min(layout.access(path), READ)


def test_a_link_is_shown_as_a_link_and_its_target_as_the_place(make, home):
    make("real/file")
    (home / "link").symlink_to("real/../real")
    layout = Layout()
    assert layout.show(home / "link") == f"{home}/real"
    assert layout == Layout({f"{home}/real": READ}, {f"{home}/link": "real/../real"})


@pytest.mark.parametrize("name", ["project/link", "project/link/key", "by-way/key", "loop", "missing"])
def test_nothing_is_shown_that_the_agent_could_redirect(make, home, name):
    make("private/key")
    make("project/link", to="private")
    make("by-way", to="project/link")
    make("loop", to="loop")
    layout = Layout({f"{home}/project": WRITE})
    assert layout.show(home / name) is None
    assert layout == Layout({f"{home}/project": WRITE})


def test_a_relative_path_is_nowhere():
    assert Layout().locate("certificates") is None


@pytest.mark.needs("bwrap")
def test_bubblewrap_keeps_to_the_layout(make, home):
    for name in ("project/.git/config", "notes/open", "notes/key", "notes/keys/one", "private/key"):
        make(name, f"<{name}>")
    make("link", to="notes")
    (temporary := home.parent / "tmp").mkdir()
    layout = Layout({f"{home}/project": WRITE})
    toolchains.show_system(layout, home)
    layout.show(home / "link")
    layout.hide([home / "notes/key", home / "notes/keys"])
    layout.pin(f"{home}/project/.git/config")
    layout.places[f"{home}/project/.git/config"] = READ
    script = """cd; cat link/open notes/key notes/keys/one private/key; mv project/.git project/old
        for f in project/new project/.git/config notes/new notes/keys/new new /new /tmp/new
        do echo > $f && echo $f; done"""
    command = ["bwrap", *bubblewrap.options(layout, temporary, False), "--", "/bin/sh", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "<notes/open>project/new\n/tmp/new\n", done.stderr
    assert (temporary / "new").exists() and not (home / "project/old").exists()


def test_seatbelt_puts_inner_rules_last_and_quotes_names():
    rules = seatbelt.profile(Layout({'/p"\\/key': NONE, '/p"\\': WRITE}), [3128]).splitlines()
    outer = rules.index(r'(allow file-read* file-write* (subpath "/p\"\\"))')
    inner = rules.index(r'(deny file-read-data file-write* network-outbound (subpath "/p\"\\/key"))')
    assert rules.index("(deny default)") < outer < inner
    assert [r for r in rules if "remote ip" in r] == ['(allow network-outbound (remote ip "localhost:3128"))']


def test_seatbelt_opens_the_network_only_when_told_to():
    assert "remote ip" not in seatbelt.profile(Layout(), [])
    assert "(remote ip)" in seatbelt.profile(Layout(), None)


def test_commands_inherit_a_short_list_and_the_users_proxy_only_on_an_open_network():
    kept = ["PATH", "LC_ALL", "NVM_DIR", "SSL_CERT_FILE", "ASKED_FOR"]
    others = ["DATABASE_URL", "SSH_AUTH_SOCK", "PATH_TOKEN", "GIT_ASKPASS", "PIP_INDEX_URL", "https_proxy"]
    users = dict.fromkeys(kept + others, "x")
    assert list(environment.inherited(users, ["ASKED_FOR"], is_filtered=True)) == kept
    assert list(environment.inherited(users, ["ASKED_FOR"], is_filtered=False)) == [*kept, "https_proxy"]
