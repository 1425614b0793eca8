from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.harness import events
from dsh_telegram.render.text import Text
from dsh_telegram.view.turn import Turn

steps = st.tuples(st.integers(0, 2), st.integers(1, 4), st.booleans())


@given(st.lists(steps, min_size=1, max_size=8), st.booleans())
def test_the_answer_has_each_passage_once_and_no_false_start(plan, is_cut_off):
    turn, said = Turn(), []
    for number, (false_starts, pieces, calls_tool) in enumerate(plan):
        words = [f"w{number}x{piece} " for piece in range(pieces)]
        said += words
        for attempt in [["wrong "]] * false_starts + [words]:
            for event in [events.AttemptStarted(), *map(events.Words, attempt)]:
                turn.apply(event)
        assert "wrong" not in turn.latest_words
        if not (is_cut_off and number == len(plan) - 1):
            turn.apply(events.Said("".join(words), calls_tool))
    assert turn.answer().value.split() == turn.answer_source().split() == "".join(said).split()


def test_progress_shows_the_tool_until_it_has_finished():
    turn = Turn()
    turn.apply(events.ToolCalled("bash", {"description": "List", "command": "ls"}))
    assert turn.progress(Text(), "clock").value == "clock\n🔧 bash ls"
    turn.apply(events.ToolFinished())
    assert turn.progress(Text(), "clock").value == "clock"
