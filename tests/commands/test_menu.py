from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.commands.menu import fit
from dsh_telegram.commands.paging import page_of
from tests.kit.rules import check_commands

OWN = {"status": "What the agent is doing", "help": "How to use this bot"}


@given(
    st.integers(0, 400), st.sampled_from(["", "word ", "汉字", "😀"]), st.integers(1, 300), st.integers(1, 40)
)
def test_any_number_of_skills_makes_a_menu_that_telegram_takes(count, word, repeats, name_length):
    entries = fit(
        OWN, {f"s{n}".ljust(name_length, "x"): word * repeats for n in range(count)} | {"help": "Theirs"}
    )
    check_commands([{"command": name, "description": about} for name, about in entries.items()])
    assert dict(list(entries.items())[:2]) == OWN
    assert len(entries) - 2 >= (min(count, 40) if name_length <= 32 else 0)


def test_descriptions_are_cut_before_skills_are_left_out():
    assert len(fit(OWN, {f"skill_{n}": "Does a thing. " * 20 for n in range(60)})) == 62


@given(st.lists(st.integers(), unique=True), st.integers(1, 9))
def test_more_leads_through_every_page_and_back_to_the_first(items, size):
    page = page_of(items, 0, size, "list")
    seen = list(page.items)
    while page.more and (page := page_of(items, page.more[0].value, size, "list")).start:
        seen += page.items
    assert seen == items
