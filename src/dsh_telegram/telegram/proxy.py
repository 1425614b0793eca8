"""Reaching a server directly, or through an HTTP or SOCKS proxy."""

import functools
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi

from dsh_telegram.errors import ConfigError


def find_proxy(url: str, configured: str | None) -> str | None:
    """The setting, else what the usual variables say for this URL."""
    parts = urlsplit(url)
    proxies = getproxies()
    inherited = proxies.get(parts.scheme) or proxies.get("all")
    if configured or not inherited or proxy_bypass(parts.netloc):
        return configured
    return inherited if "://" in inherited else f"http://{inherited}"


def without_login(proxy: str) -> str:
    parts = urlsplit(proxy)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


@functools.cache
def trusted() -> ssl.SSLContext:
    """The system's authorities and certifi's, since some builds of Python know none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def connect(url: str, proxy: str | None) -> tuple[aiohttp.ClientSession, tuple[type[Exception], ...]]:
    """A client, and the errors by which it says that a request never left."""
    errors = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
    tls = trusted() if url.startswith("https:") else True  # loading them takes 40 ms
    if not proxy or proxy.startswith("http"):
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=50, ssl=tls)
        return aiohttp.ClientSession(connector=connector, proxy=proxy), errors
    import aiohttp_socks as socks

    try:
        # The proxy resolves names: where one is needed, local DNS is often blocked too.
        connector = socks.ProxyConnector.from_url(
            proxy.replace("socks5h:", "socks5:"), rdns=True, limit=0, ssl=tls
        )
    except ValueError as error:
        raise ConfigError(
            f"proxy: {without_login(proxy)}: {error}. Write it as socks5://host:port."
        ) from None
    socks_errors = (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)
    return aiohttp.ClientSession(connector=connector), errors + socks_errors
