import asyncio
import contextlib
import socket

import pytest
from aiohttp import web

from dsh_telegram.config.hosts import Target
from dsh_telegram.sandbox import dialling
from dsh_telegram.sandbox.dialling import Connection, users_proxy
from dsh_telegram.sandbox.hosts import Reach
from dsh_telegram.sandbox.proxy import BROKEN, Proxy, Refused
from tests.kit.proxy import Proxy as Upstream
from tests.kit.server import Server

GET = "GET /inner HTTP/1.1\r\nHost: site.test\r\nConnection: close\r\n\r\n"


class Site(Server):
    def __init__(self):
        self.requests = []
        super().__init__()

    async def handle(self, request):
        self.requests.append((request.path_qs, request.headers, await request.read()))
        return web.Response(text="welcome")


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """Only site.test has an address, so nothing but loopback can be dialled."""
    names, real = [], socket.getaddrinfo

    def resolve(host, port, *arguments, **options):
        names.append(host)
        if host not in ("site.test", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name not known")
        return real("127.0.0.1", port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return names


def ask(text, reach=Reach.ANYWHERE, upstream=None, login=None):
    """Everything that the proxy answers on one connection. With no `reach`, the host is refused."""

    async def admit(target, is_waited_for):
        if not reach:
            raise Refused(f"no {target}")
        return reach

    async def serve(near):
        with contextlib.closing(near.writer), contextlib.suppress(*BROKEN):
            await Proxy(admit, lambda reason: None, upstream, login).serve(near, lambda target: None)

    async def run():
        near, client = [Connection(*await asyncio.open_connection(sock=end)) for end in socket.socketpair()]
        serving = asyncio.create_task(serve(near))
        with contextlib.closing(client.writer):
            client.writer.write(text.encode())
            answer = await client.reader.read()
        await serving
        return answer.decode()

    return asyncio.run(asyncio.wait_for(run(), 20))


def request(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: other.test", *headers, "", ""])


def test_a_request_goes_alone_and_only_to_the_host_that_was_checked(site, looked_up):
    host = f"site.test:{site.port}"
    first = request(f"POST http://{host}/a?b", "Content-Length: 2", "Proxy-Authorization: ours") + "hi"
    assert ask(first + request(f"GET http://{host}/second"), login=b"ours").endswith("welcome")
    ((path, headers, body),) = site.requests
    assert (path, headers["Host"], body, "Proxy-Authorization" in headers) == ("/a?b", host, b"hi", False)
    assert looked_up == ["site.test"]


def test_a_body_is_passed_on_with_one_account_of_its_length(site):
    head = request(f"POST http://site.test:{site.port}/", "Content-Length: 1", "Transfer-Encoding: chunked")
    ask(head + "2\r\nhi\r\n0\r\n\r\n")
    assert [(body, "Content-Length" in headers) for _, headers, body in site.requests] == [(b"hi", False)]


def test_a_tunnel_keeps_what_was_sent_before_it_opened(site):
    answer = ask(request(f"CONNECT site.test:{site.port}") + GET)
    assert answer.startswith("HTTP/1.1 200 Connection established") and answer.endswith("welcome")


def test_a_refused_host_is_not_even_looked_up(looked_up):
    answer = ask(request("CONNECT other.test:443"), reach=None)
    assert (answer[9:12], answer.splitlines()[-1], looked_up) == ("403", "no other.test", [])


@pytest.mark.parametrize("is_behind_proxy", [False, True])
def test_a_name_that_leads_to_a_private_address_is_refused_after_a_card(site, is_behind_proxy):
    line = f"GET http://site.test:{site.port}/"
    assert "hostPorts" in ask(request(line), Reach.IF_PUBLIC, site.url if is_behind_proxy else None)
    assert site.requests == []


def test_this_machines_own_address_is_refused_even_if_it_is_public(site, monkeypatch):
    monkeypatch.setattr(dialling, "is_public", lambda address, looked_up: True)
    assert ask(request(f"CONNECT site.test:{site.port}") + GET, Reach.IF_PUBLIC)[9:12] == "403"


@pytest.mark.parametrize(
    ("line", "login", "status"),
    [
        ("GET /", None, "400"),
        ("CONNECT other.test:99999", None, "400"),
        ("GET http://[/", None, "400"),
        ("CONNECT other.test:443", b"ours", "407"),
        ("CONNECT other.test:443", None, "502"),
    ],
)
def test_what_cannot_be_served_is_answered(line, login, status):
    assert ask(request(line), login=login)[9:12] == status


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_socks_proxy_reaches_a_name_that_only_it_knows(site, scheme):
    with contextlib.closing(Upstream(site)) as upstream:
        proxy = f"{scheme}://127.0.0.1:{upstream.port}"
        assert ask(request("CONNECT far.test:443") + GET, Reach.IF_PUBLIC, proxy).endswith("welcome")


def test_an_http_proxy_gets_the_whole_url_and_the_users_login(site):
    with contextlib.closing(Upstream(site)) as upstream:
        proxy = f"http://me:p%40ss@127.0.0.1:{upstream.port}"
        assert ask(request("GET http://far.test/a"), Reach.IF_PUBLIC, proxy).endswith("welcome")
    assert upstream.traffic.startswith(b"GET http://far.test/a HTTP/1.1\r\nHost: far.test\r\n")
    assert b"Proxy-Authorization: Basic bWU6cEBzcw==" in upstream.traffic


@pytest.mark.parametrize(
    ("reply", "ending"),
    [(b"HTTP/1.0 200 OK\r\n\r\nhello", "established\r\n\r\nhello"), (b"HTTP/1.1 407 No\r\n\r\n", "407.]\n")],
)
def test_an_http_proxy_is_asked_for_a_tunnel(site, reply, ending):
    heads = []

    async def answer(reader, writer):
        with contextlib.closing(writer):
            heads.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(reply)

    upstream = site.run(asyncio.start_server(answer, "127.0.0.1", 0))
    proxy = f"127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
    try:
        assert ask(request("CONNECT far.test:443"), upstream=proxy).endswith(ending)
    finally:
        site.loop.call_soon_threadsafe(upstream.close)
    assert heads == [b"CONNECT far.test:443 HTTP/1.1\r\nHost: far.test:443\r\n\r\n"]


@pytest.mark.parametrize(
    "proxy", ["http://me:secret/x@other.test", "http://[secret", "socks9://secret.test:1"]
)
def test_a_mistyped_proxy_is_reported_without_its_password(proxy):
    answer = ask(request("CONNECT far.test:443"), upstream=proxy)
    assert "user's proxy" in answer and "secret" not in answer


def test_the_users_variables_choose_the_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "secure.test:1")
    monkeypatch.setenv("no_proxy", ".corp.test")
    targets = [("a.test", 443), ("a.test", 80), ("a.corp.test", 443), ("localhost", 443)]
    chosen = [users_proxy(Target(*target), "socks5://set.test:1") for target in targets]
    assert chosen == ["http://secure.test:1", "socks5://set.test:1", None, None]
