import pytest

from dsh_telegram.config.settings import load_settings


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALLOWED_USER_IDS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path.resolve()


@pytest.fixture
def load(home):
    def load(content):
        (home / "config.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(home / "config.yaml")

    return load
