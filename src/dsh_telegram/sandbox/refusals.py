"""What the agent is told of the sandbox: why something was refused, and what it can ask for."""

import os
import re

from dsh_telegram.config.hosts import Target
from dsh_telegram.sandbox.layout import Access, Layout, is_within

BRIEFING = (
    "Your tools run in a sandbox. Of the user's files they see only this project and the toolchains; /tmp is "
    "yours for the session. Package registries are open. For any other host the user is asked when you first "
    "reach it, so just try. A server keeps running only if it is started with run_in_background. Git's "
    "configuration and hooks, and editors' settings, are read-only. If the project is a repository's subfolder, "
    "so is the rest of that: you can commit, but must not check out or rebase across changes to the rest. "
    "A command that is approved to leave the sandbox does not see your /tmp."
)
NOT_A_URL = "Give a whole http:// or https:// URL."
ONLY_PUBLIC_PAGES = (
    "web_fetch reads only public pages. Use curl for your own servers, and for allowed local ports."
)
ASKING = "[sandbox: A command is waiting for the user, who has been asked whether it may reach a host.]"
_ESCALATE = (
    "To do it once outside the sandbox, repeat the call with sandbox_permissions and a justification, if "
    "approvals are on."
)
_MISSING = re.compile(r"no such file|not found|does not exist|cannot access|ENOENT", re.IGNORECASE)
_READ_ONLY = re.compile(r"read-only file system|device or resource busy|EROFS|EBUSY", re.IGNORECASE)
_NO_CONNECTION = re.compile(
    r"connection refused|ECONNREFUSED|failed to connect|couldn't connect|network is unreachable"
    r"|could not resolve|failure in name resolution|EAI_AGAIN|cannot connect to the docker daemon",
    re.IGNORECASE,
)
SUSPECT_PATTERN = "|".join(each.pattern for each in (_MISSING, _READ_ONLY, _NO_CONNECTION))
_PATH = re.compile(r"(?<![\w:/.])/[\w.@+-][^\s:'\"’`,;)]{0,1000}")
_OWN_FOLDERS = ("/proc", "/dev")
_IN_TEMPORARY = re.compile(r"(/var)?/tmp(/[^/]+|$)")


def _note(text: str) -> str:
    return f"[sandbox: {text}]"


def denied(target: Target) -> str:
    return _note(f"The user denied access to {target}. Do not try to reach it another way.")


def unanswered(target: Target) -> str:
    return _note(f"The user has been asked about {target}, and has not answered. Say what you need it for.")


def too_many(target: Target) -> str:
    return _note(f"{target} was refused, as the user has already been asked about many hosts in this turn.")


def unattended(target: Target) -> str:
    return _note(f"This job may not reach {target}. The user has been told, and can allow it for later runs.")


def local(target: Target) -> str:
    return _note(
        f"{target} is on the user's machine or private network, and no approval opens that. Only the user can, "
        "in the settings: with hostPorts for a local port, or by naming the host in allowedHosts."
    )


def unreachable(target: Target, error: Exception) -> str:
    cause = getattr(error, "strerror", None) or str(error) or "no answer in time"
    return _note(f"{target} is allowed, but could not be reached: {cause}.")


def private(path: str) -> str:
    return _note(
        f"{path} is private: outside the project, the user's files do not exist for you. Ask the user to send "
        f"what you need, or to add its folder to readablePaths in the settings. {_ESCALATE}"
    )


def read_only() -> str:
    return _note(
        "Only the project and /tmp can be written, or in read-only mode /tmp alone. The user can add folders to "
        "writablePaths. No setting opens git's configuration and hooks or editors' settings, since the user's "
        f"own programs would run them. If git was refused, check what it had already done. {_ESCALATE}"
    )


def disabled(paths: list[str]) -> str:
    return _note(
        f"These would run on the user's machine by themselves, so they were renamed: {', '.join(paths[:10])}. "
        "The user was told, and can restore them. Do not make them again, and do not commit their removal."
    )


def no_wall(cure: str) -> str:
    return f"Shell commands are refused. Tell the user: {cure}"


def _is_unseen(path: str, layout: Layout) -> bool:
    if layout.access(path) is not Access.NONE:
        return False
    if entry := _IN_TEMPORARY.match(path):
        # It is the session's own, but for the folders that lead to something it is shown.
        return bool(entry[2]) and any(is_within(place, entry[0]) for place in layout.places)
    # A shell starts its complaints with its own name, and /bin is often a link.
    if any(is_within(path, seen) for seen in (*_OWN_FOLDERS, *layout.links)):
        return False
    # The path in "GET /api/users 404 Not Found" is no file. Only the first name is tried, which tells nothing.
    return os.path.exists("/" + path.split("/")[1])


def explain(output: str, layout: Layout, is_filtered: bool) -> list[str]:
    """A failure inside the sandbox looks like any other, so the agent would try in vain to mend it."""
    lines = (line for line in output.splitlines() if _MISSING.search(line))
    paths = (os.path.normpath(path) for line in lines for path in _PATH.findall(line))
    unseen = (path for path in dict.fromkeys(paths) if _is_unseen(path, layout))
    notes = [private(path)] if (path := next(unseen, None)) else []
    if _READ_ONLY.search(output):
        notes.append(read_only())
    if is_filtered and _NO_CONNECTION.search(output):
        notes.append(
            _note(
                "A server of yours outlives its command only with run_in_background. "
                "localhost here is this session's own, and the user's local services are not on it unless the "
                "settings list their ports in hostPorts. Other hosts are reached only through the proxy in "
                f"$HTTPS_PROXY, so not by ssh or raw sockets. {_ESCALATE}"
            )
        )
    return notes


TOOL_IS_OUTSIDE = "This tool is an MCP server's, and runs outside the sandbox."
TOOL_NOT_ALLOWED = f"{TOOL_IS_OUTSIDE} The user has not allowed it. Do without it, and say so."
