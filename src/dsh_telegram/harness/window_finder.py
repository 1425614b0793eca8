"""Finding out a model's window: from the settings, its server, or DSH's profile."""

import logging
import math
import os
import time
from collections.abc import Awaitable, Callable

from dsh_telegram.config.settings import Settings
from dsh_telegram.harness import profile, windows
from dsh_telegram.harness.models import OWN_SERVER, Model, ModelInfo
from dsh_telegram.providers import own_server
from dsh_telegram.providers.asking import NoAnswer

log = logging.getLogger(__name__)

# A server may be loading its model, and Ollama tells only once it has.
ASK_AGAIN_SECONDS = 30


class WindowFinder:
    def __init__(self, settings: Settings, model_info: Callable[[Model], Awaitable[ModelInfo]]) -> None:
        self._settings, self._model_info = settings, model_info
        self._known: dict[str, tuple[int | None, float]] = {}  # each with the time until which it holds

    def forget(self) -> None:
        self._known.clear()

    async def window(self, model: Model, default: Model) -> int | None:
        """The tokens that a request and its answer may have together. None: DSH knows best."""
        if model.is_deepseek:
            return None
        if self._known.get(model.route, (None, -math.inf))[1] <= time.monotonic():
            self._known[model.route] = await self._find(model, default)
        return self._known[model.route][0]

    async def _find(self, model: Model, default: Model) -> tuple[int | None, float]:
        settings, is_own, until = self._settings, model.provider == OWN_SERVER, math.inf
        believed = (await self._model_info(model)).context_window
        url = settings.model_url if is_own else profile.server_of(settings, model.provider)
        told = settings.context_window if model.provider == default.provider else None
        if url and not told and (is_own or believed == windows.UNDECLARED):
            told, until = await _ask(url, model)
        if told and told < windows.SMALLEST:
            log.warning("%s: %s", model.route, windows.too_small(told))
        if is_own:
            return told or windows.ASSUMED, until
        return min(filter(None, [told, believed and believed - windows.ADAPTERS_MARGIN]), default=None), until


async def _ask(url: str, model: Model) -> tuple[int | None, float]:
    # Another provider's key is for DSH alone to send.
    key = os.environ.get(own_server.KEY_VARIABLE, "") if model.provider == OWN_SERVER else ""
    try:
        told = await own_server.window(url, key, model.name)
    except NoAnswer as error:
        return None, math.inf if error.refuses_key else time.monotonic() + ASK_AGAIN_SECONDS
    return told, math.inf if told else time.monotonic() + ASK_AGAIN_SECONDS
