import pytest

from dsh_telegram.sandbox import toolchains
from dsh_telegram.sandbox.layout import Access, Layout

PRIVATE = [".ssh/id_ed25519", ".netrc", ".config/gh/hosts.yml", ".local/share/keyrings/login", "other/.env"]
LOGIN = "https://me:secret@mirror.example/simple"
DATA = ".local/share"


@pytest.fixture
def discover(make, home):
    for name in PRIVATE:
        make(name)

    def discover(*on_path, layout=None, **variables):
        layout = layout or Layout()
        path = ":".join(str(home / name) for name in on_path)
        toolchains.show_toolchains(layout, home, {"PATH": f"{path}::.", **variables})
        assert [name for name in ["", *PRIVATE] if layout.access(str(home / name))] == []
        return layout

    return discover


@pytest.mark.parametrize(
    ("on_path", "shown", "hidden"),
    [
        (".pyenv/shims", [".pyenv/versions/3.12/bin/python"], [".pyenv/versions/3.12/pip.conf"]),
        (".nvm/versions/node/v22/bin", [".nvm/nvm.sh"], [".nvm/versions/node/v22/etc/npmrc", ".npmrc"]),
        (
            f"{DATA}/mise/shims",
            [f"{DATA}/mise/installs/go/1/go"],
            [f"{DATA}/mise/installs/node/22/etc/npmrc"],
        ),
        (".cargo/bin", [".rustup/toolchains/stable/bin/rustc"], [".cargo/credentials.toml"]),
        (".local/bin", [f"{DATA}/uv/python/3.12/bin/python"], [f"{DATA}/uv/credentials/credentials.toml"]),
        (".local/bin", [f"{DATA}/uv/tools/a/bin/a"], [f"{DATA}/uv/tools/a/uv-receipt.toml"]),
        (".local/bin", [f"{DATA}/pipx/venvs/a/bin/a"], [f"{DATA}/pipx/venvs/a/pipx_metadata.json"]),
        (".local/bin", [".local/lib/python3.12/site-packages/a.py"], [".local/state/history"]),
        ("bin", [], ["share/photo", "shims/x"]),
        ("conda/condabin", ["conda/conda-meta/history"], ["conda/.condarc", "conda/envs/a/.condarc"]),
    ],
)
def test_a_toolchain_is_shown_without_its_credentials(discover, make, home, on_path, shown, hidden):
    shown = [f"{on_path}/program", *shown]
    for name in shown + hidden:
        make(name, LOGIN)
    layout = discover(on_path)
    assert [name for name in shown + hidden if layout.access(str(home / name))] == shown
    assert Access.WRITE not in layout.places.values()


def test_an_installation_among_the_systems_folders_has_its_credentials_hidden_too(
    discover, make, monkeypatch
):
    program, settings = make("opt/conda/bin/conda"), make("opt/conda/.condarc")
    make("opt/conda/conda-meta/history")
    monkeypatch.setattr(toolchains, "_SYSTEM", (opt := str(program.parents[2]),))
    layout = discover("opt/conda/bin", layout=Layout({opt: Access.READ}))
    assert layout.access(str(program)) and not layout.access(str(settings))


def test_a_link_on_path_brings_its_virtual_environment_but_no_plain_file(discover, make):
    library = make("apps/tool/lib/tool.py")
    marker = make("apps/tool/pyvenv.cfg")
    make("bin/tool", to=make("apps/tool/bin/tool"))
    make("bin/folder", to=".ssh")
    make("bin/plain", to=".netrc").chmod(0o600)
    layout = discover("bin")
    assert layout.access(str(library)) and layout.access(str(marker))


def test_a_careless_path_or_variable_shows_no_wide_folder(discover, make, home):
    make("bin/program")
    make("lib", to=".")
    discover("", "..", ".local", DATA, ".config", "bin", JAVA_HOME=str(home), GOROOT="/", NVM_DIR=".ssh")


def test_nothing_in_the_project_widens_the_layout(discover, make, home):
    make("project/.venv/bin", to=".ssh")
    make("project/tool", to="other/.env")
    make("project/jdk", to="other")
    places = {f"{home}/project": Access.WRITE}
    layout = discover(
        "project/.venv/bin", "project", layout=Layout(dict(places)), JAVA_HOME=f"{home}/project/jdk"
    )
    assert layout == Layout(places)
