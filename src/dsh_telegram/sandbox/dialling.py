"""Connecting to a host that has been allowed: directly, or through the user's own proxy."""

import asyncio
import base64
import contextlib
import socket
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from dsh_telegram.config.hosts import Target, is_loopback, target_of
from dsh_telegram.sandbox.hosts import is_public

BUFFER_BYTES = 256 * 1024
_CONNECT_SECONDS = 30
_ADDRESS_SECONDS = 8
_LOOK_UP_SECONDS_BEHIND_PROXY = 2


class PrivateAddress(Exception):
    """The name leads to this machine or its network."""


@dataclass(frozen=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    # Set if the other end is an HTTP proxy, which takes a plain request with its whole URL and these headers.
    proxy_headers: list[tuple[bytes, bytes]] | None = None


def users_proxy(target: Target, configured: str | None) -> str | None:
    if is_loopback(target.host) or proxy_bypass(f"{target.host}:{target.port}"):
        return None
    proxies = getproxies()
    proxy = proxies.get("http" if target.port == 80 else "https") or proxies.get("all") or configured
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def _is_this_machine(address: str) -> bool:
    with (
        contextlib.suppress(OSError),
        socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as probe,
    ):
        probe.bind((address, 0))
        return True
    return False


async def _look_up(target: Target, must_be_public: bool) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if must_be_public and any(not is_public(a, looked_up=True) or _is_this_machine(a) for a in addresses):
        raise PrivateAddress
    return addresses


async def dial(target: Target, must_be_public: bool, proxy: str | None, is_tunnel: bool) -> Connection:
    async with asyncio.timeout(_CONNECT_SECONDS):
        if not proxy:
            return await _first_to_answer(await _look_up(target, must_be_public), target.port)
        if must_be_public:
            # Where a proxy is needed, names often resolve only there.
            with contextlib.suppress(OSError):
                await asyncio.wait_for(_look_up(target, must_be_public), _LOOK_UP_SECONDS_BEHIND_PROXY)
        return await (
            _by_http(target, proxy, is_tunnel) if proxy.startswith("http") else _by_socks(target, proxy)
        )


async def _first_to_answer(addresses: list[str], port: int) -> Connection:
    """It dials what was checked. Looked up again, the name might lead elsewhere."""
    *others, last = addresses
    for address in others:
        with contextlib.suppress(OSError):
            opening = asyncio.open_connection(address, port, limit=BUFFER_BYTES)
            return Connection(*await asyncio.wait_for(opening, _ADDRESS_SECONDS))
    return Connection(*await asyncio.open_connection(last, port, limit=BUFFER_BYTES))


async def _by_socks(target: Target, proxy: str) -> Connection:
    from python_socks import ProxyError
    from python_socks.async_.asyncio import Proxy

    try:
        connected = await Proxy.from_url(proxy.replace("socks5h:", "socks5:"), rdns=True).connect(*target)
    except (ProxyError, ValueError) as error:
        raise ConnectionError(f"the user's proxy failed ({type(error).__name__})") from None
    return Connection(*await asyncio.open_connection(sock=connected, limit=BUFFER_BYTES))


async def _by_http(target: Target, proxy: str, is_tunnel: bool) -> Connection:
    try:
        parts = urlsplit(proxy)
        host, port = target_of(proxy)
    except ValueError:
        # The error's own text may quote the password.
        raise ConnectionError("the address of the user's proxy is not valid") from None
    is_secure = parts.scheme == "https"
    reader, writer = await asyncio.open_connection(host, port, ssl=is_secure, limit=BUFFER_BYTES)
    login = base64.b64encode(f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode())
    headers = [(b"Proxy-Authorization", b"Basic " + login)] if parts.username else []
    if not is_tunnel:
        return Connection(reader, writer, headers)
    authority = (f"[{target.host}]" if ":" in target.host else target.host).encode() + b":%d" % target.port
    lines = [b"CONNECT %s HTTP/1.1" % authority, b"Host: " + authority, *map(b": ".join, headers)]
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(writer.close)
        writer.write(b"\r\n".join(lines) + b"\r\n\r\n")
        status = (await reader.readuntil(b"\r\n\r\n"))[9:12].decode(errors="replace")
        if status != "200":
            raise ConnectionError(f"the user's proxy answered {status}")
        on_failure.pop_all()
    return Connection(reader, writer)
