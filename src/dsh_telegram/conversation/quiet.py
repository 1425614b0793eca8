"""Whether a job's run means to say nothing. Pure."""

import re
import unicodedata
from collections.abc import Sequence

from dsh_telegram.harness.events import Said
from dsh_telegram.view.answer import Answer, is_short

WORD = "NO_REPLY"
# Models give their reasons. More than this beside the word is a report, and is better sent than missed.
MOST_CHARACTERS_BESIDE = 500

_WORD = r"NO(?:\\?_|[ -])?REPLY"
_DRESS = r"[\W_]*"
# In words, it counts only as it was given: "No reply from the server" is news.
_FIRST_OR_LAST = re.compile(rf"\A{_DRESS}NO\\?_REPLY(?![^\W_]|@)|(?<![A-Za-z0-9])NO\\?_REPLY{_DRESS}\Z")


def has_substance(passages: Sequence[Said]) -> bool:
    """Whether more was said than remarks between tools."""
    return any(not (said.calls_tools and is_short(said)) for said in passages)


def is_quiet(passages: Sequence[Said]) -> bool:
    if not has_substance(passages):
        return True
    result = Answer.of(passages).result
    if sum(len(said.text) for said in result) > MOST_CHARACTERS_BESIDE:
        return False
    last = unicodedata.normalize("NFKC", result[-1].text)
    return bool(_FIRST_OR_LAST.search(last) or _is_alone(last))


def _is_alone(text: str) -> bool:
    """Also in a code fence with a language, or as the one value of an object."""
    bare = re.sub(r"\A\s*```\w*\n|\{\s*\"\w+\"\s*:", "", text)
    return bool(re.fullmatch(rf"{_DRESS}{_WORD}{_DRESS}", bare, re.IGNORECASE))
