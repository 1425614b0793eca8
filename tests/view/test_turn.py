import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.harness import events
from dsh_telegram.harness.events import Said, Subagent, Tokens
from dsh_telegram.render.split import split
from dsh_telegram.render.text import Text
from dsh_telegram.view.answer import Answer
from dsh_telegram.view.progress import progress
from dsh_telegram.view.receipt import Receipt
from dsh_telegram.view.turn import Turn

END = events.TurnEnded(0, "completed", None, at=41)
TABLE = "a | b\n1 | 2"


def turn_of(*happenings):
    turn = Turn()
    for event in happenings:
        turn.apply(event)
    return turn


def call(id, command, **result):
    return [events.ToolCalled(id, "bash", {"command": command}), events.ToolFinished(id, **result)]


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from([1, 3, 40]), st.booleans()), min_size=1, max_size=150
    ),
    st.booleans(),
)
def test_each_word_is_once_in_the_answer_or_its_receipt_and_no_false_start_is(plan, is_cut_off):
    turn, said = Turn(), []
    for number, (false_starts, pieces, calls_tool) in enumerate(plan):
        words = [f"w{number}x{piece} " for piece in range(pieces)]
        said += words
        for attempt in [["wrong "]] * false_starts + [words]:
            for event in [events.AttemptStarted(), *map(events.Words, attempt)]:
                turn.apply(event)
        assert "wrong" not in turn.latest_words
        if not (is_cut_off and number == len(plan) - 1):
            for event in [Said("".join(words), calls_tool), *call(str(number), "ls") * calls_tool]:
                turn.apply(event)
    answer = Answer.of(turn.passages())
    receipt = Receipt.of(turn, END, answer.remarks)
    shown = f"{answer.render().value} {receipt.whole or receipt.text.value}".split()
    assert sorted(word for word in shown if word[0] == "w" and word != "way:") == sorted(
        "".join(said).split()
    )
    assert len(list(split(receipt.text))) == 1


@pytest.mark.parametrize(
    ("passages", "source"),
    [
        ([("Let me look.", True), ("It is 42.", False)], "It is 42."),
        ([("Looking.", True), (TABLE, True), ("Done.", False)], f"{TABLE}\n\nDone."),
        (
            [(TABLE, True), ("Testing.", True), ("All pass.", False)],
            f"All pass.\n\n*Said on the way:*\n\n{TABLE}",
        ),
        ([("A\nplan", True), (TABLE, False)], f"{TABLE}\n\n*Said on the way:*\n\nA\nplan"),
        ([(TABLE, True), ("I found nothing.", False)], f"I found nothing.\n\n*Said on the way:*\n\n{TABLE}"),
        ([("One.", False), ("Checking.", True), ("Two.", False)], "One.\n\nTwo."),
        ([("Looking.", True), ("Still looking.", True)], "Still looking."),
    ],
)
def test_the_answer_opens_with_the_result(passages, source):
    assert Answer.of([Said(*passage) for passage in passages]).source == source


def test_a_receipt_has_the_steps_with_the_remarks_between_them():
    turn = turn_of(
        Said("I will **look**.", True, Tokens(1000, 16_000, 500)),
        events.Used("a/b", Tokens(1000, 16_000, 500), is_in_log=True),
        *call("1", "ls"),
        *call("2", "curl -H 'Authorization: Bearer abcdef123456' x", exit_status=7),
        events.Used("a/b", Tokens(400, 0, 100), is_in_log=False),
        events.ToolCalled("3", "read", {"file_path": "log.txt"}),
        events.ToolFinished("3", exit_status=3),
        Said("Done.", False),
    )
    assert Receipt.of(turn, END, Answer.of(turn.passages()).remarks).text.value.splitlines() == [
        "✓ 41s · 3 steps (1 failed) · 18k tokens (91% cached)",
        "I will look.",
        "✓ bash ls",
        "✗ bash curl -H 'Authorization: Bearer ******' x (exit 7)",
        "✓ read log.txt",
    ]


def test_sixty_steps_with_remarks_fit_in_the_message():
    steps = (
        [Said(f"Now I check part {n} of it.", True), *call(str(n), f"pytest tests/{n} " * 9)]
        for n in range(60)
    )
    turn = turn_of(*(event for step in steps for event in step), Said("Done.", False))
    receipt = Receipt.of(turn, END, Answer.of(turn.passages()).remarks)
    assert (receipt.whole, receipt.text.value.count("✓ bash")) == (None, 60)


def test_progress_shows_the_last_thought_and_the_tool_with_the_end_of_its_output():
    turn = turn_of(events.Reasoned("First.\nThen "), events.Reasoned("this.\n"))
    assert progress(turn, Text(), [], "clock").value == "clock\n💭 Then this."
    turn.apply(Said("", True))
    turn.apply(events.ToolCalled("1", "bash", {"description": "Test", "command": "make"}))
    turn.apply(events.Output("1", "0\n1\n2\n3\n\n\x1b[32mok\x1b[0m\nAPI_KEY=abcdef123\n10%\r90%"))
    helpers = [Subagent("a", "Review", "read", {"file_path": "x.py"}), Subagent("b", "Plan", "", {})]
    assert progress(turn, Text(), helpers, "clock").value.splitlines() == [
        *("clock", "🔧 bash make", "2", "3", "ok", "API_KEY=******", "90%"),
        *("🤖 Review: read x.py", "🤖 Plan: thinking"),
    ]
    turn.apply(events.ToolFinished("1"))
    assert progress(turn, Text(), [], "clock").value == "clock"


@given(st.text(min_size=1), st.integers(1, 300))
def test_progress_stays_short_whatever_goes_on(text, times):
    much = text * times
    turn = turn_of(
        Said(much, True),
        events.Reasoned(much),
        events.Todos([("pending", much)] * times),
        events.ToolCalled("1", much, {"command": much}),
        events.Output("1", much[-4000:]),
    )
    helpers = [Subagent("a", much, much, {"command": much})] * times
    assert len(progress(turn, Text(much[-3000:]), helpers, "clock").value) < 2500
