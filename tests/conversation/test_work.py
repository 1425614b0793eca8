import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.conversation.work import (
    DshCommand,
    Prompt,
    Skill,
    Switch,
    dump,
    first_batch,
    load,
    prompt_text,
)
from dsh_telegram.telegram.content import Attachment

attachments = st.builds(Attachment, st.text(), st.text(), st.text(), st.text())
shared = {"text": st.text(), "message_id": st.none() | st.integers(), "tries": st.integers(0, 5)}


@given(
    st.builds(Prompt, kind=st.sampled_from(["prompt", "steer"]), attachment=st.none() | attachments, **shared)
    | st.builds(Skill, name=st.text(), is_for_us=st.booleans(), **shared)
    | st.builds(DshCommand, **shared)
    | st.builds(Switch, session_id=st.text(), **shared)
)
def test_work_is_read_back_as_it_was_stored(work):
    assert load(json.loads(json.dumps(dump(work))), 0, 0, None) == work


@pytest.mark.parametrize(
    ("payload", "work"),
    [
        ({"kind": "steer", "text": "x", "waited": True}, Prompt(kind="steer", text="x", waited=True)),
        ({"kind": "command", "text": "/plan", "confirmed": True}, DshCommand(text="/plan", confirmed=True)),
        ({"kind": "resume", "text": "t", "session_id": "s"}, Switch(kind="resume", text="t", session_id="s")),
        (
            {"kind": "prompt", "attachment": None, "note": "n", "image": None, "image_type": "a/b"},
            Prompt(note="n", image_type="a/b"),
        ),
        (
            {"kind": "prompt", "attachment": {"kind": "k", "file_id": "f", "name": "n", "media_type": "m"}},
            Prompt(attachment=Attachment("k", "f", "n", "m")),
        ),
    ],
)
def test_format_1_still_loads(payload, work):
    assert load(payload, 0, 0, None) == work


def typed(text, sender=1, at=0, **more):
    return Prompt(text=text, typed_units=len(text), sender_id=sender, sent_at=at, **more)


@pytest.mark.parametrize(
    ("head", "rest", "text"),
    [
        (typed("a"), [typed("b")], "a"),
        (typed("a" * 2000), [typed("b"), typed("c")], "a" * 2000 + "\nb"),
        (typed("a" * 4096), [typed("b")], "a" * 4096 + "b"),
        (typed("a" * 2000), [typed("b", sender=2)], "a" * 2000),
        (typed("a" * 2000), [typed("b", at=3)], "a" * 2000),
        (typed("a" * 2000), [DshCommand(), typed("b")], "a" * 2000),
        (typed("a", album="x", context="c"), [typed("b", at=9, album="x", context="c")], "c\n\na\nb"),
        (typed("a"), [typed("b", forwarded=True)], "a\nb"),
    ],
)
def test_what_was_sent_in_one_go_is_one_prompt(head, rest, text):
    assert prompt_text(first_batch(head, rest)) == text


def test_a_skill_keeps_its_place_and_context_as_a_prompt():
    prompt = Skill(id=7, name="daily_report", text="now", context="c", waited=True).as_prompt("daily-report")
    assert prompt == Prompt(id=7, text="/daily-report now", context="c", waited=True)
