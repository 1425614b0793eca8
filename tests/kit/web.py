"""Every host under .test, on loopback. The bridge reaches them through a proxy of the user's."""

from aiohttp import web

from tests.kit.proxy import Proxy
from tests.kit.server import Server

# No look-up leaves the machine. Each is logged, and one name leads to the machine itself.
_RESOLVER = """
import os, socket
def look_up(host, *arguments, real=socket.getaddrinfo, **options):
    if host not in ("127.0.0.1", "localhost"):
        os.write(2, f"KIT looked up {host}\\n".encode())
        if host != "inner.test":
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
    return real("127.0.0.1", *arguments, **options)
socket.getaddrinfo = look_up
"""


class Web(Server):
    def __init__(self, bridge):
        self.visits, self.headers, self.pages, self.search_results = [], [], {}, []
        super().__init__()
        self._bridge, self._proxy = bridge, Proxy(self)
        self.behind("http")
        bridge.env |= {"no_proxy": "127.0.0.1,localhost", "DEEPSEEK_SEARCH_BASE_URL": self.url}
        bridge.inject(code=_RESOLVER)

    def behind(self, scheme):
        self._bridge.env |= dict.fromkeys(
            ["http_proxy", "https_proxy"], f"{scheme}://127.0.0.1:{self._proxy.port}"
        )

    async def handle(self, request):
        if request.path == "/messages":
            found = [{"type": "web_search_result", "url": url} for url in self.search_results]
            return web.json_response({"content": [{"type": "web_search_tool_result", "content": found}]})
        self.visits.append(page := f"{request.host}{request.rel_url}")
        self.headers.append(dict(request.headers))
        content = self.pages.get(page, f"Welcome to {request.host}.")
        return web.Response(
            body=content.encode() if isinstance(content, str) else content, content_type="text/html"
        )

    def __exit__(self, *_):
        self._proxy.close()
        super().__exit__()
