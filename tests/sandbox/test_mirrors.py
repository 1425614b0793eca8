import json
import os
import tomllib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dsh_telegram.config.hosts import Target
from dsh_telegram.sandbox.mirrors import read_mirrors

PIP, UV, NPM = ".config/pip/pip.conf", ".config/uv/uv.toml", ".npmrc"
CARGO, MISE = ".cargo/config.toml", ".config/mise/config.toml"
# Each example writes all the files that it reads.
in_one_home = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)


@pytest.fixture
def read(make, home):
    def read(files, **variables):
        for name, content in files.items():
            make(name, content)
        mirrors = read_mirrors(home, variables, lambda path: path.is_relative_to(home))
        assert "secret" not in repr([mirrors.files, mirrors.variables, mirrors.targets])
        for tool in ("uv", "cargo", "mise"):
            tomllib.loads(mirrors.files[tool])
        return mirrors

    return read


def naming(url):
    quoted = json.dumps(url)
    return {
        PIP: f"[global]\nindex_url = {url}\n",
        NPM: f"@my:registry={url}\n//m.example/:_authToken=secret\n",
        UV: f"[[index]]\nurl = {quoted}\ndefault = true\n",
        CARGO: f'[registries.my]\nindex = {json.dumps("sparse+" + url)}\ntoken = "secret"\n',
        MISE: f'[env]\nKEY = "secret"\n[tools]\nnode = "22"\n{json.dumps("pipx:" + url)} = "1"\n',
    }


@pytest.mark.parametrize("login", ["me:secret@", "me@corp.example:secret@", "${USER}:${secret}@"])
def test_mirrors_are_kept_without_their_logins_also_from_a_windows_editor(read, home, login):
    url = "https://m.example:8443/feed@Release/"
    files = naming(url.replace("//", f"//{login}") + "?key=secret")
    mirrors = read({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()})
    assert mirrors.files == {
        "pip": f"[global]\nindex-url = {url}\n",
        "npm": f"@my:registry={url}\n",
        "uv": f'[[index]]\n"url" = "{url}"\n"default" = true\n',
        "cargo": f'[registries."my"]\n"index" = "sparse+{url}"\n',
        "mise": '[tools]\n"node" = ["22"]\n',
    }
    assert mirrors.targets == {Target("m.example", 8443)}
    assert set(mirrors.with_credentials) == {home / name for name in files}


def test_variables_keep_their_own_ways_of_listing(read):
    mirrors = read(
        {},
        GOPROXY="https://a.example|https://me:secret@b.example,direct",
        UV_INDEX="my=http://me:secret@c.example /srv/wheels",
        PIP_TRUSTED_HOST="c.example",
    )
    assert mirrors.variables == {
        "GOPROXY": "https://a.example|https://b.example,direct",
        "UV_INDEX": "my=http://c.example /srv/wheels",
        "PIP_TRUSTED_HOST": "c.example",
    }
    assert set(map(str, mirrors.targets)) == {"a.example", "b.example", "c.example"}


@in_one_home
@given(st.sampled_from(["https://", "HTTP://", "git+ssh://", ""]), st.text("/?#@:,;|%= '", max_size=2))
def test_no_password_gets_through_whatever_is_in_it(read, scheme, marks):
    url = f"{scheme}me:secret{marks}secret@m.example/simple"
    files = naming(url)
    if not scheme:
        del files[MISE]
    read(files, PIP_INDEX_URL=url, GOPROXY=url, NPM_CONFIG_REGISTRY=url)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (PIP, "[global]\nindex-url = https://m.example\n  password = secret\n"),
        (PIP, "[global]\ntrusted-host = me:secret@m.example\ncert = ~nobody-at-all/ca.pem"),
        (NPM, "registry=https://m.example ; was secret\ncafile=~\0"),
        (NPM, "registry=https://m.example/${KEY}/"),
        (UV, 'index = 3\nindex-url = {password = "secret"}\nfind-links = [{a = "secret"}, 2020-01-01]'),
        pytest.param(UV, "a = " + "[" * 2000, id="deep"),
        (CARGO, 'source = 1\n[registries."😀\\u007f"]\nindex = "https://m.example"'),
        (MISE, 'tools = ["node"]'),
        (MISE, '[tools]\nnode = [{version = "22", postinstall = "login secret"}, 2020-01-01]'),
    ],
)
def test_an_odd_file_neither_raises_nor_leaks(read, name, content):
    read({name: content}, KEY="secret")


PIECES = ["[global]", "[[index]]", "[tools]", "url", "cert", "registry", "=", " ", "\n", '"', "~", "http://["]


@in_one_home
@given(st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=2)).map(b"".join))
def test_no_broken_file_raises(read, content):
    read(dict.fromkeys([PIP, UV, NPM, CARGO, MISE], content))


def test_a_file_in_another_encoding_is_still_known_to_hold_credentials(read, home):
    assert read({NPM: b"; J\xf6rg\n_auth=secret"}).with_credentials == [home / NPM]


def test_a_pipe_is_not_waited_for(read, home):
    os.mkfifo(home / NPM)
    assert read({}).files["npm"] == ""


def test_a_file_that_the_agent_could_write_names_nothing(read, make, home):
    content = "registry=https://m.example\ncafile=~/My CA.pem"
    planted = read({}, NPM_CONFIG_USERCONFIG=str(make(home.parent / "project/.npmrc", content)))
    assert (planted.targets, planted.certificates) == (set(), [])
    assert read({NPM: content}).certificates == [home / "My CA.pem"]
