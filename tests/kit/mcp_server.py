"""A server built on the official MCP SDK: `python mcp_server.py`, or with a port for HTTP on loopback."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")


@server.tool()
def look_up(word: str) -> str:
    """Look a word up."""
    return f"{word} is in {Path.cwd()}, with the key {os.environ.get('NOTES_TOKEN')}"


@server.tool()
def crash() -> str:
    """End the server."""
    os._exit(1)


@server.resource("notes://all")
def everything() -> str:
    return "all the notes"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
