"""The URLs that came from outside. The agent cannot have put anything of the project's into those."""

import asyncio
import contextlib
import hashlib
import html
import re
import string
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import quote, unquote, urljoin

_URL = re.compile(r"https?://[^\s<>\"'`]+", re.IGNORECASE)
_BARE_NAME = re.compile(
    r"(?<![\w@/.-])(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}(?::\d+)?(?:/[^\s<>\"'`]*)?", re.IGNORECASE
)
_HREF = re.compile(r"""\b(?:href|src)\s*=\s*(?:"([^"<]*)"|'([^'<]*)')""", re.IGNORECASE)
_TRAILING = ".,;:!?)]}*_。，）»”"
_HOST_AND_REST = re.compile(r"(?:https?://)?([^/?#]*)/?([^#]*)", re.IGNORECASE)
_WIDE_PUNCTUATION = re.compile(r"[。，、；：！？（）「」]")  # no space follows it
_DECODINGS = 4
_DIGEST_BYTES = 8
_MAX_KNOWN = 200_000


def _split(url: str) -> tuple[str, str]:
    parts = _HOST_AND_REST.match(url)
    assert parts
    # Many sites redirect to or from their www.
    return parts[1].lower().removeprefix("www."), parts[2]


def _unescaped(text: str) -> str:
    try:
        return html.unescape(text)
    except ValueError:  # a character's number with thousands of digits
        return text


def _decoded(text: str) -> str:
    for _ in range(_DECODINGS):
        text = _unescaped(unquote(text))
    return text.lower()


def _digest(url: str) -> bytes:
    """Spellings that send the same request count as one."""
    host, rest = _split(url)
    key = quote(f"{host}/{rest.removesuffix('/')}", safe=string.punctuation, errors="replace")
    return hashlib.blake2b(key.encode(), digest_size=_DIGEST_BYTES).digest()


def _spellings(found: Iterable[str]) -> list[str]:
    """Where a URL ends in running text is a guess, so each guess counts."""
    guesses = (
        each
        for url in dict.fromkeys(found)
        for each in (
            *(url, url.rstrip(_TRAILING), url.rstrip(".,;")),
            *(url.partition(")")[0], _WIDE_PUNCTUATION.split(url, 1)[0]),
        )
    )
    return list(dict.fromkeys(guesses))


def may_be_in(text: str) -> bool:
    """Quick, since most prompts have none."""
    return bool(re.search(r"://|\.\w", text))


def typed_in(text: str) -> list[str]:
    return _spellings(_URL.findall(text) + _BARE_NAME.findall(text))


def linked_from(page_url: str, page: str) -> list[str]:
    links = _spellings(map(_unescaped, _URL.findall(page)))
    for double, single in dict.fromkeys(_HREF.findall(page)):
        with contextlib.suppress(ValueError):
            links.append(urljoin(page_url, _unescaped(double or single)))
    # A page may repeat what it was asked, and that was the agent's to choose. So no other host that the request
    # names counts, however the rest of the link is spelled. The page's own host has heard it all already.
    own, request = _split(page_url)
    asked = _decoded(request)
    hosts = {link: _split(link)[0] for link in links}
    repeated = {h for h in set(hosts.values()) - {own} if _decoded(h).rstrip(_TRAILING) in asked}
    return [link for link, host in hosts.items() if host not in repeated]


class KnownLinks:
    """Kept in a file, so that they outlast a restart."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._known: set[bytes] | None = None
        self._learning = asyncio.Lock()

    async def learn(self, find: Callable[[], list[str]]) -> None:
        """In a thread, since a long text may hold thousands."""
        async with self._learning:
            await asyncio.to_thread(lambda: self.add(find()))

    async def has(self, url: str) -> bool:
        async with self._learning:
            return url in self

    def _digests(self) -> set[bytes]:
        if self._known is None:
            stored = self._file.read_bytes() if self._file.exists() else b""
            self._known = {stored[at : at + _DIGEST_BYTES] for at in range(0, len(stored), _DIGEST_BYTES)}
        return self._known

    def add(self, urls: list[str]) -> None:
        if urls and len(self._digests()) < _MAX_KNOWN and (new := set(map(_digest, urls)) - self._digests()):
            self._digests().update(new)
            with self._file.open("ab") as file:
                # A write that was cut short would put all later ones out of step.
                file.write(bytes(-file.tell() % _DIGEST_BYTES) + b"".join(new))

    def __contains__(self, url: str) -> bool:
        return _digest(url) in self._digests()
