"""What a turn that used tools leaves in the chat: its time, its cost and its steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from dsh_telegram import wording
from dsh_telegram.config.secrets import mask_likely
from dsh_telegram.harness.events import Said, TurnEnded
from dsh_telegram.render.split import MAX_SPANS, MAX_UNITS
from dsh_telegram.render.text import Text, as_text, code, italic, join, styled, utf16_length
from dsh_telegram.snapshots.changes import Changes, Gap
from dsh_telegram.view.replies import render_markdown
from dsh_telegram.view.turn import Step, Turn

# Subjects are cut shorter before any line is left out.
_SUBJECT_LIMITS = (80, 40, 24)
_FIRST_SHOWN, _LAST_SHOWN = 5, 10
_ROOM_UNITS = MAX_UNITS - 250
_MOST_THAT_MAY_FIT = _ROOM_UNITS // 6


@dataclass(frozen=True)
class Receipt:
    text: Text
    whole: str | None = None  # for a file, if the message has no room for every line

    @classmethod
    def of(
        cls, turn: Turn, end: TurnEnded, remarks: Sequence[Said], recorded: Changes | Gap | None = None
    ) -> "Receipt":
        wanted = set(map(id, remarks))  # an equal passage may be the result
        entries = [each for each in turn.record if isinstance(each, Step) or id(each) in wanted]
        steps = [each for each in entries if isinstance(each, Step)]
        failed = sum(step.failed for step in steps)
        heading = wording.activity.receipt(
            end.kind, end.at - turn.started_at, len(steps), failed, turn.tokens
        )
        if isinstance(recorded, Gap):
            heading += "\n" + wording.undo.not_recorded(recorded)
        elif recorded and recorded.files:
            heading += "\n" + wording.diff.totals(recorded.files)
        for limit in _SUBJECT_LIMITS if len(entries) <= _MOST_THAT_MAY_FIT else ():
            lines = join("\n", _runs(entries, limit))
            if utf16_length(lines.value) <= _ROOM_UNITS and len(lines.spans) < MAX_SPANS:
                return cls(_folded(heading, lines))
        first, last = entries[:_FIRST_SHOWN], entries[_FIRST_SHOWN:][-_LAST_SHOWN:]
        gap = italic(wording.activity.more_steps_in_file(len(entries) - len(first) - len(last)))
        ends = join("\n", [*_runs(first, _SUBJECT_LIMITS[1]), gap, *_runs(last, _SUBJECT_LIMITS[1])])
        whole = "\n".join([heading, *(run.value for run in _runs(entries, 200))])
        return cls(_folded(heading, ends), whole + "\n")


def _folded(heading: str, lines: Text) -> Text:
    return join("\n", filter(None, [heading, styled("expandable_blockquote", lines)]))


def _runs(entries: Sequence[Step | Said], limit: int) -> Iterator[Text]:
    """Steps are code, so that Telegram makes no link or command of a path."""
    for is_step, run in groupby(entries, lambda each: isinstance(each, Step)):
        lines = "\n".join(_line(each, limit) for each in run)
        yield code(lines) if is_step else as_text(lines)


def _line(entry: Step | Said, limit: int) -> str:
    if isinstance(entry, Said):
        return mask_likely(render_markdown(entry.text).unformatted().value)
    return wording.activity.step(
        entry.tool, mask_likely(entry.subject), limit, entry.failed, entry.exit_status
    )
