"""An OpenAI-compatible server of the user's: its models, and the window that it runs one with."""

import contextlib
import re
from typing import Any

from dsh_telegram.providers.asking import NoAnswer, ask

KEY_VARIABLE = "MODEL_API_KEY"
_ODD_ANSWER = (NoAnswer, LookupError, TypeError, AttributeError, ValueError, StopIteration)


async def _listing(url: str, key: str) -> dict[str, dict[str, Any]]:
    try:
        return {str(entry["id"]): entry for entry in (await ask(f"{url}/models", key))["data"] or ()}
    except (LookupError, TypeError):
        raise NoAnswer("its answer is no list of models") from None


async def models(url: str, key: str) -> list[str]:
    """Raises `NoAnswer`."""
    return list(await _listing(url, key))


async def window(url: str, key: str, model: str) -> int | None:
    """Each kind of server tells it in its own place. What a model was trained for is often far more.

    Raises `NoAnswer` if the server is down.
    """
    listed, root = (await _listing(url, key)).get(model, {}), url.removesuffix("/v1")
    with contextlib.suppress(*_ODD_ANSWER):  # vLLM and SGLang; OpenRouter
        return int(listed.get("max_model_len") or listed["context_length"])
    with contextlib.suppress(*_ODD_ANSWER):  # llama.cpp
        return int((await ask(f"{root}/props", key))["default_generation_settings"]["n_ctx"]) or None
    with contextlib.suppress(*_ODD_ANSWER):  # LM Studio, once the model is loaded
        loaded = (await ask(f"{root}/api/v0/models", key))["data"]
        return int({entry["id"]: entry for entry in loaded}[model]["loaded_context_length"])
    with contextlib.suppress(*_ODD_ANSWER):  # Ollama, once the model is loaded
        running = {entry["name"]: entry for entry in (await ask(f"{root}/api/ps", key))["models"]}
        return int((running.get(model) or running[f"{model}:latest"])["context_length"])
    with contextlib.suppress(*_ODD_ANSWER):  # Ollama, if the model's own file sets it
        parameters = (await ask(f"{root}/api/show", key, {"model": model}))["parameters"]
        return int(re.findall(r"num_ctx\s+(\d+)", parameters)[0])
    return None
