"""A layout, as a profile for macOS's sandbox-exec. It has never been run on a Mac; the proof at each start decides."""

import re
from collections.abc import Iterable

from dsh_telegram.sandbox.layout import Access, Layout

_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library"),
    *("/Applications/Xcode.app", "/dev", "/private/var/db", "/private/var/select"),
)
# Any other service might start a program outside the sandbox, or hand over the clipboard or the keychain.
_SERVICES = (
    *("com.apple.system.opendirectoryd.libinfo", "com.apple.system.opendirectoryd.membership"),
    *("com.apple.system.logger", "com.apple.logd", "com.apple.system.notification_center"),
    *("com.apple.trustd.agent", "com.apple.bsd.dirhelper", "com.apple.FSEvents"),
)
_OPEN_NETWORK_SERVICES = (
    "com.apple.SystemConfiguration.configd",
    "com.apple.SystemConfiguration.DNSConfiguration",
)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def profile(layout: Layout, ports: Iterable[int] | None) -> str:
    """`ports` are the local ones that may be reached; None opens the network. The last rule that matches wins."""
    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-exec process-fork sysctl-read file-read-metadata file-ioctl pseudo-tty ipc-posix*)",
        "(allow signal process-info* (target same-sandbox))",
        '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
        '(allow file-read* (literal "/"))',
        *(f"(allow file-read* (subpath {_quoted(path)}))" for path in _SYSTEM),
        '(deny file-read* (subpath "/Library/Keychains"))',
        '(allow file-write* (literal "/dev/null") (subpath "/dev/fd") (regex #"^/dev/(ptmx|ttys[0-9]+)$"))',
    ]
    for path, access in layout.in_order():
        place = f"(subpath {_quoted(path)})"
        if access is Access.WRITE:
            sockets = f"(allow network-bind network-outbound {place})"
            rules += [f"(allow file-read* file-write* {place})", sockets]
            rules.append(f"(deny file-write-unlink (literal {_quoted(path)}))")
        elif access is Access.READ:
            rules += [f"(allow file-read* {place})", f"(deny file-write* {place})"]
        else:
            rules.append(f"(deny file-read-data file-write* network-outbound {place})")
    services = _SERVICES + _OPEN_NETWORK_SERVICES if ports is None else _SERVICES
    rules += [f"(allow mach-lookup (global-name {_quoted(name)}))" for name in services]
    rules.append('(allow network-bind network-inbound (local ip "localhost:*"))')
    if ports is None:
        rules.append('(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))')
    else:
        rules += [f'(allow network-outbound (remote ip "localhost:{port}"))' for port in sorted(ports)]
    return "\n".join(rules)
