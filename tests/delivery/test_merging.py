from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.delivery.merging import MAX_MESSAGES, merge
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.render.text import Text


def notice(text, **more):
    return Outgoing("message", Text(text), series="s", **more)


def test_equal_notices_are_counted_also_over_several_merges():
    (first,) = merge([notice("Full.", reply_to=id) for id in range(1, 101)], None)
    (second,) = merge([first, notice("Full.", reply_to=101)], None)
    assert (second.shown.value, second.reply_to) == ("Full.\nThis goes for 101 messages.", 1)


def test_different_ones_are_joined_and_the_last_buttons_stay():
    (merged,) = merge([notice("a", card_id=1), notice("b"), notice("b", keyboard=[[{}]], card_id=3)], None)
    assert (merged.shown.value, merged.keyboard, merged.card_id) == ("a\n\nb\nThis came 2 times.", [[{}]], 3)


@given(st.lists(st.integers(0, 3900), min_size=2, max_size=30))
def test_no_word_is_lost_the_phone_rings_once_and_few_messages_remain(sizes):
    kept = []
    merged = merge(
        [notice(f"<{n}>{' x' * (size // 2)}") for n, size in enumerate(sizes)],
        lambda text: kept.append(text) or "f",
    )
    whole = kept[0] if kept else " ".join(write.shown.value for write in merged)
    assert [int(word[1:-1]) for word in whole.split() if word != "x"] == list(range(len(sizes)))
    assert whole.count("x") == sum(size // 2 for size in sizes)
    assert [write.silent for write in merged] == [False] + [True] * (len(merged) - 1)
    assert len(merged) <= MAX_MESSAGES
