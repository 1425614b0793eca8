"""Whether a turn of a job's run means to say nothing. Pure."""

import re
import unicodedata
from collections.abc import Sequence

from dsh_telegram.harness.events import Said
from dsh_telegram.view.answer import is_short

WORD = "NO_REPLY"
# Models give their reasons. More than this beside the word is a report, and is better sent than missed.
MOST_CHARACTERS_BESIDE = 500

_AS_GIVEN = re.compile(r"[\W_]*NO\\?_REPLY[\W_]*", re.IGNORECASE)
# Beside other words this would be news: "I wrote to Anna. No reply."
_IN_ANY_SPELLING = re.compile(r"[\W_]*NO(?:\\?_|[ -])?REPLY[\W_]*", re.IGNORECASE)
_WRAPPING = re.compile(r"```\w*\n|\{\s*\"\w+\"\s*:|</?[a-z]+>")
_BETWEEN_SENTENCES = re.compile(r"[.!?:]\s|\s[-\u2013\u2014]\s|[\n(\u3002]|(?<=[\u4e00-\u9fff])(?=NO)")


def has_substance(passages: Sequence[Said]) -> bool:
    """Whether more was said than remarks between tools."""
    return any(not (said.calls_tools and is_short(said)) for said in passages)


def is_quiet(passages: Sequence[Said]) -> bool:
    """The word counts only as a sentence of its own, since an alert may mention it."""
    if not has_substance(passages):
        return True
    if len(last := passages[-1].text) > MOST_CHARACTERS_BESIDE:
        return False
    bare = _WRAPPING.sub("", unicodedata.normalize("NFKC", last))
    return bool(
        _IN_ANY_SPELLING.fullmatch(bare) or any(map(_AS_GIVEN.fullmatch, _BETWEEN_SENTENCES.split(bare)))
    )


def reasons(passages: Sequence[Said]) -> str:
    """What a quiet turn said beside the word."""
    last = passages[-1].text if passages and not passages[-1].calls_tools else ""
    return _IN_ANY_SPELLING.sub(" ", _WRAPPING.sub("", last)).strip()
