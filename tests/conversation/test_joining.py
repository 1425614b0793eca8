from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.conversation.joining import batch_from, placed, prompt_text, seconds_to_hold
from dsh_telegram.conversation.work import DshCommand, File, Prompt, Switch
from dsh_telegram.telegram.content import Attachment

FILE = File(Attachment("document", "id", "a.txt", "text/plain"), note="[file]")
QUOTED = replace(FILE, is_quoted=True, note="[quoted]")


def typed(text, sender=1, at=0, **more):
    return Prompt(**{"text": text, "typed_units": len(text), "sender_id": sender, "sent_at": at} | more)


def numbered(works):
    return [replace(work, id=id) for id, work in enumerate(works, 1)]


@pytest.mark.parametrize(
    ("works", "text"),
    [
        ([typed("a"), typed("b", at=2), typed("c", at=5)], "a\nb"),
        ([typed("a" * 2000), typed("b")], "a" * 2000 + "\nb"),
        ([typed("a" * 4096), typed("b")], "a" * 4096 + "b"),
        ([typed("a"), typed("b", sender=2), typed("c")], "a\nc"),
        ([typed("a"), DshCommand(sender_id=1), typed("b")], "a"),
        ([typed("a"), Switch(kind="new", sender_id=2), typed("b")], "a"),
        ([typed("a"), typed("b", kind="queue")], "a"),
        ([typed("a"), typed("b", command="plan")], "a"),
        ([typed("a", kind="queue"), typed("b")], "a"),
        ([typed("a", kind="queue"), typed("", files=(FILE,))], "a\n[file]"),
        ([typed("a" * 2000, command="plan"), typed("b")], "a" * 2000 + "\nb"),
        ([typed("a", album="x", context="c"), typed("b", at=9, album="x", context="c")], "c\n\na\nb"),
        ([typed("a"), typed("b", context="c", files=(QUOTED, FILE))], "a\nc\n[quoted]\n\nb\n[file]"),
        ([typed("edit a", command="goal", context="c")], "edit a\n\nc"),
        ([typed("a", forwarded=True), typed("b")], "a\nb"),
        ([typed("a"), typed("b", at=60, is_addition=True)], "a\nb"),
        ([typed("a", sender=0), typed("b", sender=0)], "a"),
    ],
)
def test_what_was_sent_in_one_go_is_one_prompt(works, text):
    works = numbered(works)
    assert prompt_text(batch_from(works[0], works)) == text


LATER = typed("b", at=60, received_at=60)


@pytest.mark.parametrize(
    ("work", "waiting", "turn_of", "is_live", "changes"),
    [
        (LATER, None, None, True, {}),
        (LATER, None, 1, True, {"kind": "follow_up"}),
        (LATER, None, 1, False, {"kind": "follow_up"}),
        (LATER, None, 2, True, {}),
        (LATER, typed("a", waited=True), 1, True, {"kind": "follow_up"}),
        (replace(LATER, kind="queue"), None, 1, True, {}),
        (replace(LATER, command="plan"), None, 1, True, {"kind": "follow_up"}),
        (replace(LATER, command="goal"), None, 1, True, {}),
        (replace(LATER, sender_id=0), None, 0, True, {}),
        # The rest of a paste stays with its start, which waits for a turn of its own.
        (typed("b"), typed("a" * 3000, kind="queue"), 1, True, {}),
        # While a file is fetched, or the session opens.
        (LATER, typed("a"), None, True, {"is_addition": True}),
        # Separate requests: in one poll, in an outage, and behind someone else's turn.
        (LATER, typed("a", received_at=59.99), None, True, {}),
        (LATER, typed("a"), None, False, {}),
        (LATER, typed("a", waited=True), 2, True, {}),
        (
            typed("b", context="c", files=(QUOTED, FILE)),
            typed("a", context="c"),
            None,
            True,
            {"files": (FILE,)},
        ),
    ],
)
def test_where_a_new_message_goes(work, waiting, turn_of, is_live, changes):
    assert placed(work, waiting, turn_of, is_live) == replace(work, **changes)


@given(st.text(max_size=900), st.booleans(), st.booleans())
def test_a_lone_short_message_is_never_held_back(text, has_file, joins_turn):
    assert seconds_to_hold(typed(text, files=(FILE,) * has_file), 0, joins_turn) == 0


@given(
    st.lists(
        st.builds(
            typed,
            st.text(min_size=1),
            sender=st.sampled_from([1, 2]),
            at=st.integers(0, 6),
            kind=st.sampled_from(["prompt", "prompt", "follow_up", "queue", "steer"]),
            album=st.sampled_from([None, "x"]),
            forwarded=st.booleans(),
        ),
        max_size=12,
    )
)
def test_batches_hold_each_message_once_whole_in_order_and_from_one_person(works):
    waiting, sent = numbered(works), []
    while waiting:
        batch = batch_from(waiting[0], waiting)
        assert len({work.sender_id for work in batch}) == 1
        assert prompt_text(batch) == "\n".join(work.text for work in batch)
        waiting, sent = [work for work in waiting if work not in batch], sent + batch
    for sender in (1, 2):
        assert [w for w in sent if w.sender_id == sender] == [
            w for w in numbered(works) if w.sender_id == sender
        ]
