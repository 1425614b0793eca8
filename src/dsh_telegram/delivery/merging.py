"""Waiting writes of one series, made into as few messages as will hold them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby, islice

from dsh_telegram import wording
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.render.split import split
from dsh_telegram.render.text import Text, italic, paragraphs

MAX_MESSAGES = 3


def merge(writes: list[Outgoing], keep_text: Callable[[str], str]) -> list[Outgoing]:
    """Equal ones are counted, and others joined. What would take many messages goes as a file."""
    counted = []
    for _, group in groupby(writes, lambda write: write.text):
        equal = list(group)
        counted.append(replace(equal[-1], times=sum(write.times for write in equal)))
    # The last one's buttons stand for all.
    is_silent = all(write.silent for write in writes)
    merged = replace(counted[-1], reply_to=writes[0].reply_to, silent=is_silent, is_later_part=False)
    if len(counted) == 1:
        return [merged]
    merged = replace(merged, times=1)
    whole = paragraphs(*(write.shown for write in counted))
    parts = list(islice(split(whole), MAX_MESSAGES + 1))
    if len(parts) <= MAX_MESSAGES:
        return merged.in_parts(parts)
    latest = list(split(paragraphs(italic(wording.delivery.earlier_in_file()), counted[-1].shown)))
    name = keep_text(whole.unformatted().value)
    file = Outgoing(
        "document",
        Text(),
        merged.thread_id,
        silent=True,
        file=name,
        file_name=wording.delivery.MERGED_FILE,
        is_text=True,
    )
    return [*merged.in_parts(latest), file]
