"""The part of `setup` that chooses DeepSeek with its key, or a server of the user's own."""

import asyncio
import getpass
import os
from dataclasses import dataclass, field

from dsh_telegram.cli.output import say
from dsh_telegram.config.secrets import DEEPSEEK_KEY
from dsh_telegram.config.settings import Settings
from dsh_telegram.config.values import server_url
from dsh_telegram.errors import ConfigError
from dsh_telegram.harness import windows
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
    if url or (interactive and _wants_own_server(settings)):
        return _own_server(settings, interactive, url, model)
    # With an empty value, a key counts as left out.
    leaves_server = (
        dict.fromkeys(["modelUrl", "model", "contextWindow"], "")
        if interactive and settings.model_url
        else {}
    )
    return Choice({**leaves_server}, _deepseek_key(interactive, has_key))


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


def _own_server(settings: Settings, interactive: bool, given_url: str | None, model: str | None) -> Choice:
    key, default = os.environ.get(own_server.KEY_VARIABLE, ""), settings.model_url or _USUAL_URL
    while True:
        try:
            url = server_url(
                given_url or input(f"Its OpenAI-compatible address [{default}]: ").strip() or default
            )
            names = asyncio.run(own_server.models(url, key))
            break
        except (NoAnswer, ValueError) as error:
            problem = f"That address does not work: {error}. Is the server running?"
            if not interactive:
                raise ConfigError(
                    f"--model-url: {problem} A key goes in {own_server.KEY_VARIABLE}."
                ) from None
            if isinstance(error, NoAnswer) and error.refuses_key:
                key, given_url = getpass.getpass("It wants an API key (hidden): ").strip(), url
            else:
                say(problem)
                given_url = None
    model = _model_among(names, model, interactive)
    changes = {"modelUrl": url, "model": model, "contextWindow": _window(url, key, model, interactive)}
    # These would name models of the provider that is being left.
    changes |= {
        name: ""
        for name, value in (("provider", settings.provider), ("reasoningEffort", settings.reasoning_effort))
        if value
    }
    return Choice({**changes}, variables={own_server.KEY_VARIABLE: key} if key else {})


def _model_among(names: list[str], given: str | None, interactive: bool) -> str:
    if not names:
        raise ConfigError(
            "That server has no model yet. Load or pull one, and run `dsh-telegram setup` again."
        )
    if given in names or (len(names) == 1 and not given):
        return given or names[0]
    if not interactive:
        raise ConfigError(f"--model: give one of {', '.join(names[:_MODELS_LISTED])}.")
    by_answer = {str(number): name for number, name in enumerate(names[:_MODELS_LISTED], 1)}
    say("\n".join(f"  {number}. {name}" for number, name in by_answer.items()))
    while (chosen := by_answer.get(typed := input("Which model? [1] ").strip() or "1", typed)) not in names:
        say("Please give its number or its name.")
    return chosen


def _window(url: str, key: str, model: str, interactive: bool) -> str:
    """The setting, which stays empty if the server tells it: the bridge then follows a change."""
    told, typed = asyncio.run(own_server.window(url, key, model)), ""
    if not told and interactive:
        question = f"The server does not tell its context window. How many tokens is it? [{windows.ASSUMED}] "
        while not (typed := input(question).strip().replace(",", "") or str(windows.ASSUMED)).isdecimal():
            say("Please give a number, such as 32768.")
    window = told or int(typed or windows.ASSUMED)
    if window < windows.SMALLEST:
        raise ConfigError(f"{model}: {windows.too_small(window)}")
    say(f"The model is {model}, with a window of {window:,} tokens.")
    return typed
