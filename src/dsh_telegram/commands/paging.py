"""A long list on a card, one page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from dsh_telegram import wording
from dsh_telegram.view.replies import Button

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    start: int
    items: Sequence[T]
    more: list[Button]  # a row, which is empty if all fits on one page


def page_of(items: Sequence[T], start: int, size: int, action: str) -> Page[T]:
    """After the last page comes the first. The action gets the next page's start."""
    start = start if start < len(items) else 0
    more = [Button(wording.commands.more_button(), action, start + size)] if len(items) > size else []
    return Page(start, items[start : start + size], more)
