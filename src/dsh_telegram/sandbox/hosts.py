"""Which hosts the agent may reach. Pure: the look-ups and the asking are done elsewhere."""

import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from dsh_telegram.config.hosts import WEB_PORTS, Rule, Target, address_of, is_loopback

# An allowed host is a way out for the project's data, so no code host or paste site is here.
REGISTRIES = (
    *("pypi.org", "pypi.python.org", "files.pythonhosted.org"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"),
    *("crates.io", "index.crates.io", "static.crates.io"),
    *("proxy.golang.org", "sum.golang.org", "rubygems.org", "index.rubygems.org"),
    *("repo.maven.apache.org", "repo1.maven.org", "api.nuget.org", "repo.packagist.org"),
    *("conda.anaconda.org", "repo.anaconda.com"),
)
# Proxies that take over a machine's traffic answer every name with an address from here.
_STAND_INS = ipaddress.ip_network("198.18.0.0/15")
_WRAPPED_IPV4 = [ipaddress.ip_network(block) for block in ("64:ff9b::/96", "::/96")]
# Python takes site-local and unassigned IPv6 addresses for global, and before 3.11.10 most of this IPv4 block.
_GLOBAL_IPV6 = ipaddress.ip_network("2000::/3")
_FOR_PROTOCOLS = ipaddress.ip_network("192.0.0.0/24")


class Reach(Enum):
    ANYWHERE = auto()  # the user named it, so it may be a private address
    IF_PUBLIC = auto()
    UNKNOWN = auto()  # only the user can say
    LOCAL = auto()  # no card can allow it


def is_public(host: str, *, looked_up: bool = False) -> bool:
    """For an address."""
    if not (address := address_of(host.partition("%")[0])):
        return False
    if any(address in block for block in _WRAPPED_IPV4):
        address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
    address = getattr(address, "sixtofour", None) or address
    if address in _FOR_PROTOCOLS or (address.version == 6 and address not in _GLOBAL_IPV6):
        return False
    return (address.is_global and not address.is_multicast) or (looked_up and address in _STAND_INS)


@dataclass(frozen=True)
class HostRules:
    named: Sequence[Rule]

    @classmethod
    def of(
        cls, configured: Iterable[str], host_ports: Iterable[int], mirrors: Iterable[Target]
    ) -> "HostRules":
        return cls(
            [
                *(Rule(host, WEB_PORTS) for host in REGISTRIES),
                *(Rule(host, (port,)) for host, port in mirrors),
                *(Rule(host, (port,)) for host in ("localhost", "127.0.0.1", "::1") for port in host_ports),
                *map(Rule.parse, configured),
            ]
        )

    def with_more(self, configured: Iterable[str]) -> "HostRules":
        return HostRules([*self.named, *map(Rule.parse, configured)])

    @property
    def local_ports(self) -> set[int]:
        """Programs reach these with no proxy, so they are passed through by number."""
        return {port for rule in self.named if is_loopback(rule.host) for port in rule.ports}

    def reach(self, target: Target, granted: Iterable[str]) -> Reach:
        covering = [rule for rule in self.named if rule.covers(target)]
        if any(rule.host != "*" for rule in covering):
            return Reach.ANYWHERE
        if is_loopback(target.host) or (address_of(target.host) and not is_public(target.host)):
            return Reach.LOCAL
        return Reach.IF_PUBLIC if covering or str(target) in granted else Reach.UNKNOWN
