import json
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.conversation.work import (
    DshCommand,
    File,
    ModelChoice,
    Prompt,
    Skill,
    Switch,
    dump,
    edited,
    load,
)
from dsh_telegram.telegram.content import Attachment

files = st.builds(
    File,
    st.builds(Attachment, st.text(), st.text(), st.text(), st.text(), st.text()),
    is_quoted=st.booleans(),
    note=st.text(),
    images=st.lists(st.tuples(st.text(), st.text())).map(tuple),
)
shared = {
    "text": st.text(),
    "files": st.lists(files, max_size=2).map(tuple),
    "message_id": st.none() | st.integers(),
    "tries": st.integers(0, 5),
}
ONE, TWO = (File(Attachment("document", name, name, "text/plain", name)) for name in ("one", "two"))


@given(
    st.builds(Prompt, kind=st.sampled_from(["prompt", "follow_up", "steer", "queue"]), **shared)
    | st.builds(Skill, name=st.text(), is_for_us=st.booleans(), **shared)
    | st.builds(DshCommand, **shared)
    | st.builds(ModelChoice, **shared)
    | st.builds(Switch, session_id=st.text(), **shared)
)
def test_work_is_read_back_as_it_was_stored(work):
    assert load(json.loads(json.dumps(dump(work))), 0, 0, None) == work


def test_a_skill_and_a_new_session_keep_every_part_of_their_message():
    message = Prompt(id=7, text="now", context="c", files=(ONE,), album="a", waited=True)
    skill = Skill.of(message, name="daily_report")
    assert skill.as_prompt("daily-report") == replace(message, kind="queue", text="/daily-report now")
    assert Switch.of(message, kind="new").first_prompt == message


def test_a_title_or_a_message_that_was_only_replied_to_is_no_first_prompt():
    assert Switch(kind="resume", text="A title").first_prompt is None
    assert Switch(kind="new", context="c").first_prompt is None


def test_an_edit_keeps_the_place_and_only_those_fetched_files_that_are_still_there():
    fetched = replace(ONE, note="saved", images=(("copy", "image/png"),))
    old = Prompt(id=3, kind="follow_up", text="old", files=(fetched,), images_checked=True, waited=True)
    # Telegram gives the same file another id each time.
    same = replace(ONE, attachment=replace(ONE.attachment, file_id="other"))
    assert edited(old, Prompt(text="new", files=(same,))) == replace(old, text="new")
    assert edited(old, Prompt(text="new", files=(TWO,))) == replace(
        old, text="new", files=(TWO,), images_checked=False
    )
    assert edited(old, Prompt(kind="queue", text="new")).kind == "queue"
