from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.render.markdown import render
from dsh_telegram.render.split import split
from dsh_telegram.render.text import Text, as_text, join, styled, utf16_length
from tests.kit.rules import check_text


def accepted(text, *limit):
    parts = list(split(text, *limit))
    for part in parts:
        assert part.value.strip()
        assert check_text(part.value, part.entities()) == (part.value, part.entities())
    return parts


def test_code_after_prose_moves_whole_to_the_next_part():
    code = "\n".join(f"    value_{n} = compute({n})" for n in range(40))
    prose, block = accepted(render(f"{'word ' * 780}\n\n```python\n{code}\n```"))
    assert prose.spans == ()
    assert block.value == code
    assert block.entities() == [{"type": "pre", "offset": 0, "length": len(code), "language": "python"}]


def test_one_huge_line_of_code_stays_code():
    parts = accepted(render(f"```js\n{'x' * 20_000}\n```"))
    assert "".join(part.value for part in parts) == "x" * 20_000
    assert all(part.spans == (("pre", 0, len(part.value), "js"),) for part in parts)


def test_no_emoji_is_cut():
    family = "👨‍👩‍👧"
    for letters in (3990, 3995, 3999, 4095):
        parts = accepted(as_text("a" * letters + family * 50))
        assert sum(part.value.count(family) for part in parts) == 50


def test_a_lone_surrogate_is_replaced_and_a_split_pair_joined():
    assert accepted(render("a\ud83d b \ud83d" + "\ude00"))[0].value == "a\ufffd b 😀"


def test_300_links_all_stay_links():
    urls = [f"https://example.org/{'p' * 60}/{n}" for n in range(300)]
    parts = accepted(render(" ".join(f"[{n}]({url})" for n, url in enumerate(urls))))
    assert [entity["url"] for part in parts for entity in part.entities()] == urls


def test_unformatted_keeps_the_targets_of_links():
    assert render("**see** [it](https://example.org)!").unformatted() == Text("see it (https://example.org)!")


runs = st.tuples(
    st.sampled_from([None, "bold", "code", "pre"]), st.text("ab 😀é\n.。", min_size=1, max_size=40)
)


@given(st.lists(runs, max_size=150), st.integers(8, 4000))
def test_splitting_keeps_every_character_with_its_style(pieces, limit):
    def characters(text):
        kinds = [None] * len(text.value)
        for span in text.spans:
            kinds[span.start : span.end] = [span.kind] * (span.end - span.start)
        return [pair for pair in zip(text.value, kinds, strict=True) if not pair[0].isspace()]

    text = join("", (styled(kind, words) if kind else words for kind, words in pieces))
    parts = accepted(text, limit)
    assert [pair for part in parts for pair in characters(part)] == characters(text)
    assert all(utf16_length(part.value) <= limit for part in parts)
