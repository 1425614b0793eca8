import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.view.thinking import Thinking, without_thinking


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("<think>Hm.</think>\n\nYes.", "Yes."),
        ("\n<think>Cut off", ""),
        ("Models write <think>…</think> first.", "Models write <think>…</think> first."),
        ("<think>a</think>It ends with </think>.", "It ends with </think>."),
        ("<thinking> is another tag", "<thinking> is another tag"),
    ],
)
def test_only_a_leading_block_is_reasoning(text, spoken):
    assert without_thinking(text) == spoken


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "<", "think", ">", "</", "\n", " ", "word"])),
    st.integers(1, 9),
)
def test_it_makes_no_difference_how_the_text_arrives(tokens, size):
    text, stream = "".join(tokens) + ".", Thinking()
    spoken = "".join(stream.add(text[at : at + size])[1] for at in range(0, len(text), size))
    assert spoken.lstrip() == without_thinking(text).lstrip()


def test_the_reasoning_is_passed_on_without_its_tags():
    stream = Thinking()
    assert (
        "".join(stream.add(piece)[0] for piece in ("<thi", "nk>a < b", " holds</th", "ink>Yes"))
        == "a < b holds"
    )
