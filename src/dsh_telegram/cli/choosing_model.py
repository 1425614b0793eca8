"""The part of `setup` that chooses DeepSeek with its key, or a server of the user's own."""

import asyncio
import contextlib
import getpass
import os
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from dsh_telegram.cli.output import say
from dsh_telegram.config import environment
from dsh_telegram.config.secrets import DEEPSEEK_KEY
from dsh_telegram.config.settings import Settings
from dsh_telegram.config.values import Amount, server_url
from dsh_telegram.errors import ConfigError
from dsh_telegram.harness import windows
from dsh_telegram.harness.models import OWN_SERVER
from dsh_telegram.providers import deepseek, own_server
from dsh_telegram.providers.asking import NoAnswer

_USUAL_URL = "http://127.0.0.1:11434/v1"
_MODELS_LISTED = 30


@dataclass
class Choice:
    settings: dict[str, object] = field(default_factory=dict)
    deepseek_key: str = ""
    variables: dict[str, str] = field(default_factory=dict)


def choose(
    settings: Settings, interactive: bool, has_key: bool, url: str | None, model: str | None
) -> Choice:
    if model and not (url := url or settings.model_url):
        raise ConfigError("--model: it needs --model-url. For one of DeepSeek's, send /model in the chat.")
    if url or (interactive and _wants_own_server(settings)):
        return _own_server(settings, interactive, url, model)
    choice = Choice(deepseek_key=_deepseek_key(interactive, has_key))
    if interactive and settings.model_url:
        # With an empty value, a key counts as left out.
        choice.settings |= dict.fromkeys(["modelUrl", "model", "contextWindow"], "")
        choice.settings["models"] = [
            name for name in settings.models if not name.startswith(f"{OWN_SERVER}/")
        ]
    return choice


def _wants_own_server(settings: Settings) -> bool:
    default = "2" if settings.model_url else "1"
    while (
        answer := input(f"The model: 1 for DeepSeek, or 2 for a server of your own [{default}]: ").strip()
    ) not in ("", "1", "2"):
        say("Please answer 1 or 2.")
    return (answer or default) == "2"


def _deepseek_key(interactive: bool, has_key: bool) -> str:
    inherited = os.environ.get(DEEPSEEK_KEY, "").strip()
    hint = (
        "keeps the stored one"
        if has_key
        else f"takes ${DEEPSEEK_KEY}"
        if inherited
        else "skips, for another provider"
    )
    while True:
        typed = getpass.getpass(f"DeepSeek API key (hidden; Enter {hint}): ").strip() if interactive else ""
        key = typed or ("" if has_key and interactive else inherited)
        if not key or _is_accepted(key):
            return key
        refusal = "DeepSeek does not accept that API key. Copy it again from platform.deepseek.com."
        if not interactive:
            raise ConfigError(f"{DEEPSEEK_KEY}: {refusal}")
        say(refusal)


def _is_accepted(key: str) -> bool:
    if not (key.isascii() and key.isprintable() and " " not in key):
        return False
    try:
        asyncio.run(deepseek.check_key(key))
    except NoAnswer as error:
        if error.refuses_key:
            return False
        say(f"The key could not be checked ({error}). `dsh-telegram doctor` tries it.")
    return True


def _key_for(url: str, settings: Settings) -> str:
    """One that is stored belongs to the server that it was stored for."""
    key = os.environ.get(own_server.KEY_VARIABLE, "")
    is_anothers = settings.model_url not in (None, url) and key in environment.stored(settings).values()
    return "" if is_anothers else key


def _reach(settings: Settings, interactive: bool, given: str | None) -> tuple[str, str, list[str]]:
    """A server's address, its key and its models."""
    default, typed_key = settings.model_url or _USUAL_URL, ""
    while True:
        try:
            url = server_url(
                given or input(f"Its OpenAI-compatible address [{default}]: ").strip() or default
            )
            key = typed_key or _key_for(url, settings)
            return url, key, asyncio.run(own_server.models(url, key))
        except (NoAnswer, ValueError) as error:
            wants_key = isinstance(error, NoAnswer) and error.refuses_key
            if wants_key:
                problem = (
                    "The server does not accept that API key." if key else "The server wants an API key."
                )
            else:
                problem = f"That address does not work: {error}. Is the server running?"
            if not interactive:
                cure = f" Set {own_server.KEY_VARIABLE}." if wants_key else ""
                raise ConfigError(f"--model-url: {problem}{cure}") from None
            say(problem)
            given, typed_key = (
                (url, getpass.getpass("Its API key (hidden): ").strip()) if wants_key else (None, "")
            )


def _own_server(
    settings: Settings, interactive: bool, given_url: str | None, given_model: str | None
) -> Choice:
    url, key, names = _reach(settings, interactive, given_url)
    current = settings.model if url == settings.model_url else None
    model = _model_among(names, given_model, current, interactive)
    before = settings.context_window if current and model == _listed_as(current, names) else None
    window = _window(url, key, model, before, interactive)
    changes: dict[str, object] = {"modelUrl": url, "model": model, "contextWindow": window or ""}
    if not current:
        changes |= {"provider": "", "reasoningEffort": ""}  # they were for the provider that is being left
    has_stored_key = own_server.KEY_VARIABLE in environment.stored(settings)
    return Choice(changes, variables={own_server.KEY_VARIABLE: key} if key or has_stored_key else {})


def _listed_as(name: str | None, names: list[str]) -> str | None:
    """Ollama lists qwen3 as qwen3:latest."""
    return next((each for each in names if each in (name, f"{name}:latest")), None)


def _model_among(names: list[str], given: str | None, current: str | None, interactive: bool) -> str:
    if not names:
        raise ConfigError(
            "That server has no model yet. Load or pull one, and run `dsh-telegram setup` again."
        )
    usual = _listed_as(current, names)
    if chosen := _listed_as(given, names):
        return chosen
    if len(names) == 1 and not given:
        return names[0]
    if not interactive:
        if usual and not given:
            return usual
        raise ConfigError(f"--model: give one of {', '.join(names[:_MODELS_LISTED])}.")
    by_number = {str(number): name for number, name in enumerate(names[:_MODELS_LISTED], 1)}
    say("\n".join(f"  {number}. {name}" for number, name in by_number.items()))
    while True:
        typed = input(f"Which model? [{usual or names[0]}] ").strip() or usual or names[0]
        if chosen := by_number.get(typed) or _listed_as(typed, names):
            return chosen
        say("Please give its number or its name.")


def _window(url: str, key: str, model: str, before: int | None, interactive: bool) -> int | None:
    """The setting, which is only for what the user has said: the bridge follows what the server tells."""
    told, setting = asyncio.run(own_server.window(url, key, model)), before
    if interactive and not told:
        setting = _ask_window(before)
    if not (window := setting or told):
        say(
            f"The model is {model}. Until the server tells its window, {windows.ASSUMED:,} tokens are assumed."
        )
    elif window < windows.SMALLEST:
        raise ConfigError(f"{model}: {windows.too_small(window)}")
    else:
        say(f"The model is {model}, with a window of {window:,} tokens.")
    return setting


def _ask_window(before: int | None) -> int | None:
    question = (
        f"The server does not tell its context window. How many tokens is it? [{before or 'not known'}] "
    )
    while typed := input(question).strip():
        with contextlib.suppress(ValueError):
            return TypeAdapter[int](Amount).validate_python(typed)
        say("Please give a number, such as 32768.")
    return before
