import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.config.hosts import Rule, Target, target_of
from dsh_telegram.sandbox.hosts import HostRules, Reach, is_public

PRIVATE_BLOCKS = ["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"]
PRIVATE_BLOCKS += ["172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3"]


def reach(url, configured=(), granted=()):
    rules = HostRules.of(configured, [5432], [Target("mirror.example", 8443)])
    return rules.reach(target_of(url), granted)


@pytest.mark.parametrize(
    ("rule", "covered", "other"),
    [
        ("Example.ORG.", "http://example.org:81", "http://www.example.org"),
        ("*.example.org", "https://a.b.example.org", "https://badexample.org"),
        ("example.org:8080", "http://example.org:8080", "http://example.org"),
        ("https://example.org/docs?a=1", "https://example.org", "https://example.org@other.example"),
        ("bücher.example", "https://xn--bcher-kva.example", "https://bucher.example"),
        ("fd00::1", "http://[fd00:0::1]:81", "http://[fd00::2]"),
    ],
)
def test_a_rule_covers_what_a_person_meant(rule, covered, other):
    assert Rule.parse(rule).covers(target_of(covered))
    assert not Rule.parse(rule).covers(target_of(other))


@pytest.mark.parametrize("rule", ["", "a.*.org", "192.168.1.*", "10.0.0.0/8", "a.org:0", "a.org:x", "[::1"])
def test_a_rule_that_cannot_be_kept_is_refused_with_examples(rule):
    with pytest.raises(ValueError, match=r"as example\.org"):
        Rule.parse(rule)


@given(st.text("aZ01x.-:@[]%/ü。\u202e\n", max_size=12))
def test_a_card_names_in_plain_letters_the_very_host_that_it_allows(authority):
    try:
        target = target_of(f"https://{authority}")
    except ValueError:
        return
    assert str(target).isascii() and str(target).isprintable()
    assert target_of(f"https://{target}").host == target.host


@given(st.one_of(st.ip_addresses(network=block) for block in PRIVATE_BLOCKS))
def test_a_private_address_is_local_in_every_spelling(address):
    number, (a, b, c, d) = int(address), address.packed
    six_to_four = ipaddress.IPv6Address(0x2002 << 112 | number << 80 | 1)
    spellings = [address, f"{address}.", number, hex(number), f"0{a:o}.{b}.{c}.{d}", f"{a}.{number % 2**24}"]
    spellings += [f"[{prefix}{address}]" for prefix in ("::ffff:", "::", "64:ff9b::", "::ffff:0:")]
    for host in [*spellings, f"[{six_to_four}]"]:
        assert reach(f"http://{host}", ["*"]) is Reach.LOCAL, host


def test_only_addresses_of_the_internet_are_public():
    public = ["1.2.3.4", "2600::1", "64:ff9b::1.2.3.4"]
    others = ["::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "64:ff9b:1::1", "198.18.0.1"]
    assert list(filter(is_public, public + others)) == public
    assert is_public("198.18.0.1", looked_up=True)


@pytest.mark.parametrize(
    ("url", "configured", "granted", "expected"),
    [
        ("https://pypi.org", [], [], Reach.ANYWHERE),
        ("https://pypi.org:22", [], [], Reach.UNKNOWN),
        ("https://github.com", [], [], Reach.UNKNOWN),
        ("https://mirror.example:8443", [], [], Reach.ANYWHERE),
        ("https://mirror.example", [], [], Reach.UNKNOWN),
        ("https://a.example", [], ["a.example"], Reach.IF_PUBLIC),
        ("https://a.example:22", [], ["a.example"], Reach.UNKNOWN),
        ("https://a.example", ["*"], [], Reach.IF_PUBLIC),
        ("http://10.0.0.1", ["10.0.0.1"], [], Reach.ANYWHERE),
        ("http://10.0.0.1", [], ["10.0.0.1"], Reach.LOCAL),
        ("http://localhost:5432", [], [], Reach.ANYWHERE),
        ("http://app.localhost:5433", ["*"], [], Reach.LOCAL),
    ],
)
def test_only_the_settings_open_what_is_not_public(url, configured, granted, expected):
    assert reach(url, configured, granted) is expected


def test_local_ports_come_from_settings_and_mirrors_and_a_job_keeps_its_own():
    rules = HostRules.of(["a.example:81"], [5432], [Target("127.0.0.1", 4873)])
    assert rules.with_more(["localhost:6379"]).local_ports == {5432, 4873, 6379}
    assert rules.local_ports == {5432, 4873}
