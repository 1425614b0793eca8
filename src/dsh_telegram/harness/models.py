"""Which models the settings allow, and what a session may do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dsh_telegram.config.jobs import Permission
from dsh_telegram.config.settings import Settings

# The provider that modelUrl stands for.
OWN_SERVER = "server"

# Tools that a user's own profile may have, and that would get round the bridge's promises.
_WITHHELD_TOOLS = {
    "install_telegram_bridge": "The bridge cannot be reconfigured from one of its own chats.",
    **dict.fromkeys(
        ["schedule_create", "schedule_update", "schedule_list", "schedule_delete"],
        "DSH's own reminders would skip the user's confirmation.",
    ),
    **dict.fromkeys(
        [
            "session_search",
            "session_trace",
            "session_event_read",
            "session_event_search",
            "session_event_trace",
        ],
        "Session logs are private.",
    ),
}


@dataclass(frozen=True, slots=True)
class Model:
    provider: str
    name: str
    effort: str | None = None

    @property
    def route(self) -> str:
        return f"{self.provider}/{self.name}"

    @property
    def is_deepseek(self) -> bool:
        return self.provider in ("deepseek-official", "deepseek-account")


def _with_provider(name: str, providers: Sequence[str]) -> Model | None:
    """A model's own name may have a slash too, so what stands before one counts only if it is a provider."""
    provider, _, rest = name.partition("/")
    return Model(provider, rest) if rest and provider in providers else None


def named(typed: str, efforts: Mapping[Model, Sequence[str]], current: Model) -> Model | None:
    """The one model that someone means by its name, or a part of that. An effort may follow, or stand alone."""
    words = typed.casefold().split()
    effort = words.pop() if any(words[-1] in known for known in efforts.values()) else None
    name = "-".join(words) or current.route.casefold()
    exact = [model for model in efforts if name in (model.route.casefold(), model.name.casefold())]
    match exact or [model for model in efforts if name in model.name.casefold()]:
        case [model] if effort is None or effort in efforts[model]:
            return Model(model.provider, model.name, effort)
    return None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    efforts: list[str]
    default_effort: str | None
    context_window: int | None
    sees_images: bool


@dataclass(frozen=True)
class ModelRules:
    default: Model
    allowed: list[Model] | None  # None: DSH's whole catalog
    has_token_limit: bool
    providers: Sequence[str]
    of_jobs: Sequence[str]  # as the settings write them

    @classmethod
    def of(cls, settings: Settings, profile_default: Model, providers: Sequence[str]) -> "ModelRules":
        offered = [Model(*entry.split("/", 1)) for entry in settings.models]
        provider = OWN_SERVER if settings.model_url else settings.provider or profile_default.provider
        default = Model(provider, settings.model or profile_default.name)
        if not (settings.provider or settings.model_url):
            default = _with_provider(default.name, providers) or default
        if offered and not settings.model and default not in offered:
            default = next((model for model in offered if model.provider == provider), offered[0])
        allowed = list(dict.fromkeys([default, *offered])) if settings.model or offered else None
        inherited = profile_default.effort if default.route == profile_default.route else None
        default = Model(default.provider, default.name, settings.reasoning_effort or inherited)
        of_jobs = [job.model for job in settings.jobs if job.model and settings.enable_schedules]
        return cls(default, allowed, bool(settings.daily_token_limit), providers, of_jobs)

    def written(self, name: str) -> Model:
        model = _with_provider(name, self.providers) or Model(self.default.provider, name)
        return self.default if model.route == self.default.route else model

    def is_a_jobs(self, model: Model) -> bool:
        return model in map(self.written, self.of_jobs)

    @property
    def is_pinned(self) -> bool:
        return len(self.allowed or []) == 1

    def allows(self, model: Model) -> bool:
        return self.allowed is None or Model(model.provider, model.name) in self.allowed

    def policy(self, model: Model, permission: Permission) -> dict[str, Any]:
        """What the plugin enforces on a session and its subagents."""
        denied = dict(_WITHHELD_TOOLS)
        if not model.is_deepseek:
            denied["web_search"] = "Web search is off: it would send this conversation's words to DeepSeek."
        effort = {"reasoningEffort": model.effort} if model.effort else {}
        return {
            "permission": permission,
            "model": {"provider": model.provider, "model": model.name, **effort},
            "allowedModels": self.allowed and [allowed.route for allowed in (*self.allowed, model)],
            "deniedTools": denied,
            "hiddenTools": list(_WITHHELD_TOOLS),
            "hasLimit": self.has_token_limit,
        }
