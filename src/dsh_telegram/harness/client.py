"""DSH as the rest of the bridge sees it. It outlives any one link."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from dsh_telegram.config.secrets import provider_keys
from dsh_telegram.config.servers import MissingVariable
from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import contained
from dsh_telegram.errors import ConfigError
from dsh_telegram.harness import events, logs, profile, windows
from dsh_telegram.harness.errors import Declined, HarnessError, LinkClosed, Outage
from dsh_telegram.harness.link import Link
from dsh_telegram.harness.models import OWN_SERVER, Model, ModelInfo, ModelRules, named
from dsh_telegram.harness.window_finder import WindowFinder
from dsh_telegram.providers import own_server
from dsh_telegram.timing import wait_for

# How long a command waits for a runtime that is starting.
PATIENCE_SECONDS = 20
SANDBOX_REQUESTS = ("launch", "launchSearch", "ended", "place", "mayFetch", "mayUse", "learnLinks", "notes")
SESSION_REQUESTS = (
    "approve",
    "ask",
    "present",
    "tool",
    "mayCall",
    "withdraw",
    "willWrite",
    *SANDBOX_REQUESTS,
)


class Listener(Protocol):
    def on_event(self, event: events.Event) -> None: ...

    async def on_request(self, method: str, params: dict[str, Any]) -> object: ...


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str


@dataclass(frozen=True, slots=True)
class DeskSession:
    id: str
    title: str
    project: Path
    changed_at: float
    is_running: bool


@dataclass(frozen=True, slots=True)
class Trial:
    failure: events.Failure | None
    tokens: int = 0  # of the request
    calls_tools: bool = False


class Harness:
    def __init__(self, settings: Settings, bot_id: int) -> None:
        self._settings, self._bot_id = settings, bot_id
        self._link: Link | None = None
        self._providers: list[str] = []
        self._rules: ModelRules | None = None
        self.listeners: dict[str, Listener] = {}
        # DSH has one thread. Opened all at once, many sessions would all be ready last.
        self.opening = asyncio.Semaphore(2)
        self.ready = asyncio.Event()
        self.changed = asyncio.Event()  # it came up or failed, or one of its MCP servers did
        self.outage: Outage | None = None
        self.down_since: float | None = None
        self.runtime_paths: list[str] = []
        self.version: str | None = None
        self.has_desk = False  # this DSH is a web host
        self._windows = WindowFinder(settings, self.model_info)
        self.failing_servers: dict[str, str | MissingVariable] = {}

    @contextlib.contextmanager
    def using(self, link: Link) -> Iterator[None]:
        link.notifications["events"] = self._on_events
        link.notifications["server"] = lambda said: self._on_server(said["name"], said["problem"])
        self.failing_servers.clear()
        self._windows.forget()
        link.requests |= {method: partial(self._on_request, method) for method in SESSION_REQUESTS}
        self._link = link
        try:
            yield
        finally:
            self._link = None
            self.ready.clear()
            link.abandon(SESSION_REQUESTS)
            listeners, self.listeners = self.listeners, {}
            for listener in listeners.values():
                listener.on_event(events.Lost())

    async def greet(self) -> None:
        """Put the guards in place, and check the settings against what this DSH has."""
        # DSH is told the shape of the token, never the token.
        patterns = [rf"{self._bot_id}:[\w-]{{20,}}", *map(re.escape, provider_keys(self._settings))]
        info = await self.call(
            "hello",
            secretPattern="|".join(patterns),
            ownServer=self._own_server(),
            mcpServers=self._server_configs(),
            mayJoinDesk=self._settings.desk_sessions,
        )
        self._providers, self.version = info["providers"], info["dshVersion"]
        self.runtime_paths, self.has_desk = info["runtimePaths"], info["hasDesk"]
        if (preset := self._settings.agent_preset) and preset not in info["presets"]:
            raise self._mistake("agentPreset", preset, info["presets"])
        default = info["defaultModel"]
        rules = ModelRules.of(
            self._settings,
            Model(default["provider"], default["model"], default.get("reasoningEffort")),
            self._providers,
        )
        for model in [rules.default, *(rules.allowed or []), *map(rules.written, rules.of_jobs)]:
            await self._check(model)
        self._rules, self.outage, self.down_since = rules, None, None
        self.ready.set()
        self.changed.set()

    def _own_server(self) -> dict[str, object] | None:
        settings, prefix = self._settings, f"{OWN_SERVER}/"
        if not settings.model_url:
            return None
        others = [
            *(name for name in settings.models if name.startswith(prefix)),
            *(job.model for job in settings.jobs),
        ]
        names = dict.fromkeys(name.removeprefix(prefix) for name in (settings.model, *others) if name)
        key = os.environ.get(own_server.KEY_VARIABLE, "")
        return {"provider": OWN_SERVER, "url": settings.model_url, "key": key, "models": list(names)}

    async def window(self, model: Model) -> int | None:
        return await self._windows.window(model, self.rules.default)

    async def limits(self, model: Model) -> windows.Limits | None:
        return windows.limits_for(await self.window(model))

    def _server_configs(self) -> list[dict[str, Any]]:
        configs, variables = [], profile.environment(self._settings)
        for name, server in self._settings.mcp_servers.items():
            try:
                if not server.disabled:
                    configs.append(server.client_config(name, variables, self._settings.home))
            except MissingVariable as missing:
                self._on_server(name, missing)
        return configs

    def _on_server(self, name: str, problem: str | MissingVariable | None) -> None:
        if problem:
            self.failing_servers[name] = problem
        else:
            self.failing_servers.pop(name, None)
        self.changed.set()

    def fail(self, outage: Outage) -> None:
        self.outage, self.down_since = outage, self.down_since or time.monotonic()
        self.changed.set()

    async def started(self) -> None:
        """Wait for it if it is only starting."""
        if not self.outage:
            await wait_for(self.ready, PATIENCE_SECONDS)
        if not self.ready.is_set():
            raise LinkClosed

    async def _check(self, model: Model) -> None:
        if model.provider not in self._providers:
            raise self._mistake("provider", model.provider, self._providers)
        try:
            efforts = (await self.model_info(model)).efforts
        except LinkClosed:
            raise
        except HarnessError:
            known = [known.name for known in await self._models_of(model.provider)]
            raise self._mistake("model", model.route, known) from None
        if model.effort and model.effort not in efforts:
            raise self._mistake("reasoningEffort", model.effort, efforts)

    def _mistake(self, key: str, value: str, known: list[str]) -> ConfigError | HarnessError:
        """It ends a start. Once the bridge has run, the profile has changed under it, and may change back."""
        cure = f"Use one of: {', '.join(known)}" if known else "It has none, so leave the key out"
        message = f"{self._settings.source}: {key}: this DSH profile does not have {value!r}. {cure}."
        return HarnessError(message) if self._rules else ConfigError(message)

    @property
    def rules(self) -> ModelRules:
        if self._rules is None:
            raise LinkClosed
        return self._rules

    async def call(self, method: str, **params: object) -> Any:
        if self._link is None:
            raise LinkClosed
        return await self._link.call(method, **params)

    async def models(self) -> list[Model]:
        """The models that a chat may choose from."""
        return self.rules.allowed or [
            model for name in self._providers for model in await self._models_of(name)
        ]

    async def _models_of(self, provider: str) -> list[Model]:
        return [Model(provider, model["id"]) for model in await self.call("models", provider=provider)]

    async def model_info(self, model: Model) -> ModelInfo:
        info = await self.call("modelInfo", provider=model.provider, model=model.name)
        return ModelInfo(
            efforts=[effort["id"] for effort in info.get("reasoning", {}).get("efforts", [])],
            default_effort=info.get("reasoning", {}).get("defaultEffort"),
            context_window=info.get("context", {}).get("contextWindow"),
            sees_images="image" in info.get("inputModalities", ["image"]),
        )

    async def model_named(self, typed: str, current: Model) -> Model | None:
        efforts = {model: (await self.model_info(model)).efforts for model in await self.models()}
        return named(typed, efforts, current)

    async def try_model(self, model: Model) -> Trial:
        """Make a request like a session's first, which is the only way to learn whether it works."""
        limits = await self.limits(model)
        tried = await self.call(
            "tryModel", provider=model.provider, model=model.name, limits=limits and limits.for_plugin()
        )
        self._windows.forget()  # Ollama tells the window only now that it has loaded the model
        failure = events.parse_failure(tried["failure"]) if tried.get("failure") else None
        return Trial(failure, tried["tokens"], tried["callsTools"])

    async def balance(self) -> list[tuple[str, str]]:
        """Of the DeepSeek account: an amount for each currency."""
        return [(amount, currency) for amount, currency in await self.call("balance")]

    async def skills(self, project: Path, session_id: str) -> list[Skill]:
        # With presets, skills are found only through an open session's agent.
        found = await self.call("skills", cwd=str(project), sessionId=session_id)
        usable = (skill for skill in found if skill.get("invocation", {}).get("userInvocable", True))
        return [Skill(skill["name"], skill.get("description", "")) for skill in usable]

    async def desk_sessions(self, but: list[str], most: int) -> list[DeskSession]:
        found = await self.call("deskSessions", but=but, most=most)
        return [
            DeskSession(
                each["id"],
                each["title"],
                Path(each["cwd"]),
                each["changedAt"] / 1000,
                # After a crash its log ends in a turn too.
                each["isInTurn"] and logs.is_held(self._settings.home, each["id"]),
            )
            for each in found
        ]

    def _on_events(self, params: dict[str, Any]) -> None:
        if listener := self.listeners.get(params["sessionId"]):
            for event in params["events"]:
                with contained("Reading an event from DSH", partial(_pass_on_unread, listener, event)):
                    listener.on_event(events.parse(event))

    async def _on_request(self, method: str, params: dict[str, Any]) -> object:
        if listener := self.listeners.get(params["sessionId"]):
            return await listener.on_request(method, params)
        raise Declined("The conversation is closed.")


def _pass_on_unread(listener: Listener, event: dict[str, Any]) -> None:
    listener.on_event(events.unreadable(event))
