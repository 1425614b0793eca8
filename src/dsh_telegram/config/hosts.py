"""Names of hosts, and the rules that allow them."""

import contextlib
import ipaddress
import re
import socket
from dataclasses import dataclass
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

from dsh_telegram.config.parsing import listed

WEB_PORTS = (80, 443)
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_MAX_NAME = 253


class Target(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        """As a card shows it, and as a rule that allows just this."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port in WEB_PORTS else f"{host}:{self.port}"


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def _canonical(host: str) -> str:
    """In ASCII, so that no name can pass for another on a card."""
    if "%" not in host and (address := address_of(host)):
        return str(address)
    name = host.removesuffix(".").encode("idna").decode().lower()
    if len(name) > _MAX_NAME or not _NAME.fullmatch(name):
        raise ValueError(f"{host[:60]!r} is not the name of a host")
    with contextlib.suppress(OSError):
        return socket.inet_ntoa(socket.inet_aton(name))  # resolvers take 127.1 and 0x7f000001 for addresses
    return name


def target_of(url: str) -> Target:
    """Raises ValueError if it names no host."""
    parts = urlsplit(url)
    return Target(_canonical(parts.hostname or ""), parts.port or (80 if parts.scheme == "http" else 443))


@dataclass(frozen=True, slots=True)
class Rule:
    host: str  # a name, an address, *.example.org, or *
    ports: tuple[int, ...] = ()  # none means any

    @classmethod
    def parse(cls, text: str, default_ports: tuple[int, ...] = ()) -> "Rule":
        """A pasted URL stands for its host."""
        if text == "*":
            return cls(text)
        authority = f"[{text}]" if ":" in text and address_of(text) else text
        try:
            parts = urlsplit(text if "://" in text else f"//{authority}")
            # Port 0 would pass for any port, and 10.0.0.0/8 for one host.
            if parts.port == 0 or re.fullmatch(r"[\d.]+/\d+", text):
                raise ValueError(text)
            name = (parts.hostname or "").removeprefix("*.")
            wildcard = "" if name == parts.hostname else "*."
            return cls(wildcard + _canonical(name), (parts.port,) if parts.port else default_ports)
        except ValueError:
            raise ValueError(
                f"write {text[:60]!r} as example.org, *.example.org, example.org:8080 or *"
            ) from None

    def covers(self, target: Target) -> bool:
        if self.ports and target.port not in self.ports:
            return False
        return self.host in ("*", target.host) or (
            self.host.startswith("*.") and target.host.endswith(self.host[1:])
        )


def _checked(text: str) -> str:
    Rule.parse(text)
    return text


Hosts = Annotated[tuple[Annotated[str, AfterValidator(_checked)], ...], BeforeValidator(listed)]
