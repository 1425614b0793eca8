import html
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.sandbox.links import KnownLinks, linked_from, typed_in


@pytest.fixture
def known(home):
    return KnownLinks(home / "links")


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("Read https://a.example/x?y=1.", "https://a.example/x?y=1"),
        ("[this](https://a.example/x), please", "https://a.example/x#part"),
        ("See https://a.example/A_(b).", "https://a.example/A_(b)"),
        ("what is on A.example/bücher?", "https://a.example/b%C3%BCcher/"),
        ("请看https://a.example/x，然后总结", "https://a.example/x"),
    ],
)
def test_a_url_is_found_in_running_text(known, text, url):
    known.add(typed_in(text))
    assert url in known


def test_nothing_can_be_added_to_a_known_url(known):
    known.add(["https://a.example/x", "https://a.example?key=abc"])
    changed = ["a.example/x?y", "a.example/X", "y.a.example/x", "y@a.example/x", "a.example?key=aBc"]
    assert [url for url in changed if f"https://{url}" in known] == []


def test_known_urls_outlast_a_restart_and_a_write_that_was_cut_short(known, home):
    known.add(["https://a.example"])
    with (home / "links").open("ab") as file:
        file.write(b"cut")
    KnownLinks(home / "links").add(["https://b.example"])
    restarted = KnownLinks(home / "links")
    assert "https://a.example" in restarted and "https://b.example" in restarted


def test_a_page_makes_its_links_known_also_those_that_lead_up():
    page = """<a href="next?a=1&amp;b=2"> <a HREF='/docs'> <img src="//[broken"> https://a.example/"""
    assert set(linked_from("https://www.a.example/docs/intro", page)) == {
        "https://www.a.example/docs/next?a=1&b=2",
        "https://www.a.example/docs",
        "https://a.example/",
    }


def test_an_entity_without_end_does_not_spoil_a_page():
    page = "https://b.example/&#" + "1" * 5000 + " https://c.example"
    assert "https://c.example" in linked_from("https://a.example", page)


@given(st.lists(st.sampled_from(["data", "%2541", "&amp;", "/../", ")", ".", "+"]), max_size=4).map("".join))
def test_a_page_that_repeats_its_request_makes_nothing_known(data):
    url = f"https://Other.example/{data}"
    page = f'No results for {html.escape(url)} or <a href="{url}">{quote(url, ":/")}</a>'
    assert linked_from(f"https://a.example/search?q={quote(url)}", page) == []
