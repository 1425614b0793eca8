"""Fitting a session into its model's window. DSH's own limits suit a million tokens, and leave a small one dead."""

from dataclasses import dataclass
from typing import Any

# Below this, the instructions and tools leave no room for work.
SMALLEST = 6000
# For a server that does not tell. Too small a guess costs only earlier summaries.
ASSUMED = 8192
# What DSH believes of a model that a profile declares with no window.
UNDECLARED = 262_144
CORE_TOOLS_BELOW = 24_000
_DSH_FITS_FROM = 200_000
# DSH's adapter keeps this much of a window that a profile declares, and takes it out of the output.
ADAPTERS_MARGIN = 4096
_TOKENS_WITH_CORE_TOOLS, _TOKENS_WITH_ALL_TOOLS = 2750, 7500
_BYTES_IN_A_TOKEN = 3  # as in Chinese; English has more
_CORE_TOOLS = ["bash", "read", "write", "edit", "glob", "grep", "present", "job_output"]


@dataclass(frozen=True, slots=True)
class Limits:
    window: int

    @property
    def output(self) -> int:
        return max(512, self.window // 8)

    @property
    def has_only_core_tools(self) -> bool:
        return self.window < CORE_TOOLS_BELOW

    @property
    def prompt_bytes(self) -> int:
        """What could not fit even a new session is refused, since DSH would drop it."""
        fixed = _TOKENS_WITH_CORE_TOOLS if self.has_only_core_tools else _TOKENS_WITH_ALL_TOOLS
        return max(self.window // 8, self.window - fixed - self.output) * _BYTES_IN_A_TOKEN

    def for_plugin(self) -> dict[str, Any]:
        """The headroom is for the request that asks for a summary, and for the summary."""
        return {
            "window": self.window,
            "output": self.output,
            "headroom": self.output,
            "resultBytes": self.window // 3 * _BYTES_IN_A_TOKEN,
            "quoteBytes": self.window // 8 * _BYTES_IN_A_TOKEN,
            "tools": _CORE_TOOLS if self.has_only_core_tools else None,
        }


def limits_for(window: int | None) -> Limits | None:
    return Limits(window) if window and window < _DSH_FITS_FROM else None


def too_small(window: int) -> str:
    return (
        f"its window of {window:,} tokens is too small, since the agent's instructions and tools take about 2,700. "
        "Give it 8,192 or, better, 32,768: with -c for llama.cpp, or OLLAMA_CONTEXT_LENGTH for Ollama."
    )
