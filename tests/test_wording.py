import ast
import re
from pathlib import Path

import pytest

from dsh_telegram import wording
from dsh_telegram.harness.errors import Ending, Outage
from dsh_telegram.reasons import FileProblem, Reason


def test_every_sentence_is_written_out_where_it_is_looked_up():
    """A catalogue can hold only what stands whole in the source."""
    calls = [
        node
        for file in Path(wording.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("_", "phrase", "ngettext")
    ]
    built = [
        ast.unparse(call) for call in calls if not all(isinstance(a, ast.Constant) for a in call.args[:2])
    ]
    assert len(calls) > 100
    assert built == ["_(sentence)"]


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_a_sentence_and_names_stay_text(reason):
    problem = FileProblem(reason, "{limit}", 2**20)
    for sentence in (
        wording.files.not_sent("{detail}", problem),
        wording.files.not_taken_in("{detail}", problem),
    ):
        assert sentence.endswith(".")
        assert "{detail}" in sentence or sentence.startswith("🎙")


@pytest.mark.parametrize("ending", Ending)
def test_every_outage_has_a_sentence(ending):
    assert re.fullmatch(
        r"DSH .*\. Its last words: boom\.", wording.problems.outage(Outage(ending, "boom", 1))
    )


@pytest.mark.parametrize("text", ["می\u200cخواهم", "👩\u200d💻 🏳️\u200d🌈", "删除\u3000文件", "a\tb\n"])
def test_a_card_shows_spelling_as_written(text):
    assert wording.asks.visible(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "r\u200cm -rf",
        "ls\u200d",
        "ی\u200c\u200cی",
        "ی\u200c;",
        "a\u202eb",
        "rm\xa0-rf",
        "ls\u3164x",
        "ی\u200fی",
        "a\rb",
    ],
)
def test_a_card_spells_out_what_could_disguise_a_command(text):
    shown = wording.asks.visible(text)
    assert "\\" in shown
    assert shown.isprintable()
