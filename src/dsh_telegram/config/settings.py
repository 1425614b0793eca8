"""The settings file, which is also the `config` of the plugin's row in a DSH profile."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

import platformdirs
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from dsh_telegram.config.hosts import Hosts
from dsh_telegram.config.jobs import JobSettings, Permission, capped
from dsh_telegram.config.parsing import Section, one_of, one_or_many, read_yaml, validate
from dsh_telegram.config.servers import McpServers
from dsh_telegram.config.values import (
    EACH_FOLDER,
    Amount,
    Folder,
    Language,
    Paths,
    Ports,
    Projects,
    ProxyUrl,
    ServerUrl,
    Variables,
    WebUrl,
)
from dsh_telegram.errors import ConfigError

APP_NAME = "dsh-telegram"
PROFILE_ROW = "Row telegram-bridge of the DSH profile"
TOKEN_VARIABLE = "TELEGRAM_BOT_TOKEN"
HOSTED_API_URL = "https://api.telegram.org"


def default_settings_path() -> Path:
    return platformdirs.user_config_path(APP_NAME) / "config.yaml"


class Settings(Section):
    misplaced_keys: ClassVar = (
        dict.fromkeys(
            ["botToken", "token", "allowedUserId", "allowedUserIds", "allowedChatIds"],
            "belongs in credentials.json, which `dsh-telegram setup` writes",
        )
        | dict.fromkeys(
            ["apiKey", "api_key", "key", "deepseekApiKey", "DEEPSEEK_API_KEY"],
            "does not belong in this file. `dsh-telegram setup` stores keys in a private one",
        )
        | {
            **dict.fromkeys(["workspace", "workdir", "workingDirectory", "folder"], "is called cwd"),
            **dict.fromkeys(["baseUrl", "baseURL", "apiBase"], "is called modelUrl"),
        }
    )

    cwd: Folder = Field(Path("~/dsh-workspace"), validate_default=True)
    projects: Projects = ()
    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path(APP_NAME).resolve())
    dsh_home: Folder | None = None
    profile: str = Field("telegram", pattern=r"^\w[\w.-]*$")
    agent_preset: str | None = None
    permission_preset: Annotated[Permission, one_of()] = "workspace-write"
    approvals: Annotated[Literal["reject", "ask"], one_of(yes="ask", no="reject")] = "reject"
    readable_paths: Paths = ()
    writable_paths: Paths = ()
    allowed_hosts: Hosts = ()
    host_ports: Ports = ()
    publish_ports: Ports = ()
    pass_env: Variables = ()
    network: Annotated[Literal["filtered", "open"], one_of()] = "filtered"
    mcp_servers: McpServers = {}  # noqa: RUF012
    desk_sessions: bool = False
    provider: str | None = None
    model: str | None = None
    model_url: ServerUrl | None = None
    context_window: Annotated[Amount, Field(ge=1024, lt=2**31)] | None = None
    reasoning_effort: str | None = None
    models: Annotated[tuple[str, ...], BeforeValidator(one_or_many)] = ()
    streaming: Annotated[Literal["edit", "draft", "off"], one_of(yes="edit", no="off")] = "edit"
    turn_timeout_minutes: float = Field(60, gt=0, allow_inf_nan=False)
    daily_token_limit: Annotated[Amount, Field(gt=0, lt=2**53)] | None = None
    language: Language | None = None
    time_zone: str | None = None
    enable_schedules: bool = False
    jobs: tuple[JobSettings, ...] = ()
    telegram_api_url: WebUrl = HOSTED_API_URL
    proxy: ProxyUrl | None = None
    voice_model: str = "small"
    transcription_url: WebUrl | None = None
    transcription_model: str = "whisper-1"

    _file: Path | None = None

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        zones = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
        if name.lower() not in zones:
            raise ValueError(f"unknown zone {name!r}; use an IANA name such as Europe/Zurich")
        return zones[name.lower()]

    @field_validator("models")
    @classmethod
    def _routes(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        for entry in models:
            if not all(entry.partition("/")):
                raise ValueError(f"write {entry!r} as provider/model, like deepseek-official/deepseek-flash")
        return models

    @model_validator(mode="after")
    def _workspace_holds_no_secrets(self, info: ValidationInfo) -> Self:
        self._file = (info.context or {}).get("file")
        writable = [("cwd", self.cwd), *(("writablePaths", path.resolve()) for path in self.writable_paths)]
        for key, folder in writable:
            if private := self.private_place_overlapping(folder):
                raise ValueError(
                    f"{key}: {folder} overlaps {private}, which the agent must not reach. "
                    "Give the agent a folder of its own"
                )
        return self

    def private_place_overlapping(self, folder: Path) -> str | None:
        for name, path in {
            "the settings file": self._file,
            "dataDir": self.data_dir,
            "dshHome": self.home,
        }.items():
            if path and (path.is_relative_to(folder) or folder.is_relative_to(path)):
                return f"{name} ({path})"
        return None

    def project_named(self, name: str) -> Path | None:
        """For a job. It need not be there at the moment."""
        written = Path(name).expanduser() if name.startswith("~/") else Path(name)
        entries = [
            entry.with_name(written.name) if entry.name == EACH_FOLDER else entry for entry in self.projects
        ]
        found = [path for path in (self.cwd, *entries) if path.parts[-len(written.parts) :] == written.parts]
        return min(found, key=lambda path: not path.is_dir()).resolve() if found else None

    @model_validator(mode="after")
    def _sandbox_fits(self) -> Self:
        if TOKEN_VARIABLE in self.pass_env:
            raise ValueError(f"passEnv: {TOKEN_VARIABLE} is never passed to the agent")
        if both := set(self.host_ports) & set(self.publish_ports):
            raise ValueError(f"publishPorts: {min(both)} is in hostPorts too. A port can lead only one way")
        return self

    @model_validator(mode="after")
    def _servers_are_out_of_reach(self) -> Self:
        """They run outside the sandbox, at each start."""
        written = (self.cwd, *self.projects, *self.writable_paths)
        folders = {(path.parent if path.name == EACH_FOLDER else path).resolve() for path in written}
        for name, server in self.mcp_servers.items():
            for path in server.code_paths:
                if not folders.isdisjoint([path, *path.parents, path.resolve(), *path.resolve().parents]):
                    raise ValueError(
                        f"mcpServers: {name}: the agent can write to {path}, and what it wrote there would run "
                        "outside the sandbox. Keep the server outside your projects"
                    )
        return self

    @model_validator(mode="after")
    def _server_has_a_model(self) -> Self:
        if self.model_url and (self.provider or not self.model):
            raise ValueError("modelUrl: it needs model, with the name that the server lists, and no provider")
        return self

    @model_validator(mode="after")
    def _desk_is_named(self) -> Self:
        if self.desk_sessions and not self.dsh_home:
            raise ValueError(
                "deskSessions: it needs dshHome, such as ~/.dsh. Take the key out, and run "
                "`dsh-telegram setup --desk`, which sets both and brings your chats' sessions along"
            )
        return self

    @model_validator(mode="after")
    def _jobs_fit(self) -> Self:
        seen = set()
        for job in self.jobs:
            if job.id in seen:
                raise ValueError(f"jobs: {job.id}: two jobs have this id. Give each its own")
            if capped(job.permission_preset, self.permission_preset) != job.permission_preset:
                raise ValueError(
                    f"jobs: {job.id}: permissionPreset: more than the bridge's own, which is read-only"
                )
            if job.project and not self.project_named(job.project):
                raise ValueError(
                    f"jobs: {job.id}: project: {job.project!r} is neither cwd nor among projects"
                )
            seen.add(job.id)
        return self

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def source(self) -> str:
        """Where the user finds these settings."""
        return str(self._file or PROFILE_ROW)

    @property
    def home(self) -> Path:
        """DSH's home folder."""
        return self.dsh_home or self.data_dir / "dsh"

    @property
    def credentials_path(self) -> Path:
        return self.data_dir / "credentials.json"

    @property
    def lock_path(self) -> Path:
        return self.data_dir / "lock"

    @property
    def secrets_path(self) -> Path:
        return self.data_dir / "secrets.env"

    @cached_property
    def zone(self) -> ZoneInfo:
        if self.time_zone:
            return ZoneInfo(self.time_zone)
        import tzlocal

        try:
            return ZoneInfo(tzlocal.get_localzone_name() or "UTC")
        except (LookupError, ValueError):
            raise ConfigError("timeZone: this machine's zone has no IANA name. Set timeZone.") from None


def parse_settings(data: object, file: Path | None) -> Settings:
    context = {"folder": file.absolute().parent, "file": file.resolve()} if file else {}
    if isinstance(data, list) and "telegram-bridge" in str(data):
        raise ConfigError(
            f"{file}: this is a row for a DSH profile's cordis.patch.yml. Here, write only the keys that "
            "stand under its config, with no indent."
        )
    # In a DSH profile, a bare ~ arrives as nothing.
    if isinstance(data, dict) and data.get("cwd", "") is None:
        raise ConfigError(
            f"{file or PROFILE_ROW}: cwd: ~ would be your whole home folder, with your keys and the bridge's own data. "
            "Give the agent a folder of its own, such as ~/work."
        )
    return validate(Settings, data, file or PROFILE_ROW, context)


def load_settings(path: Path | None) -> Settings:
    """Read the named file, or the default one, which need not exist."""
    file = path or default_settings_path()
    return parse_settings(read_yaml(file) if path or file.exists() else {}, file)
