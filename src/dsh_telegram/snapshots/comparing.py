"""Line counts and hunks for a turn's record. The effort is counted, not timed, so answers do not vary."""

import itertools
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from dsh_telegram.snapshots.changes import FileChange, FileDiff, Hunk
from dsh_telegram.snapshots.states import BINARY, Kind, Record, State, Step, displayable, is_a

CONTEXT_LINES = 3
MAX_LINE_CHARACTERS = 2000
MAX_FILE_DIFF_LINES = 3000
MAX_DIFF_LINES = 20_000
MAX_DIFF_CHARACTERS = 2_000_000
MAX_COMPARED_LINES = 200_000  # of one file
# A unit of effort is about one turn of difflib's inner loop.
_FILE_EFFORT = 2_000_000
_TOTAL_EFFORT = 10_000_000
_EFFORT_TO_LOAD = 500
_BYTES_PER_EFFORT = 32
_NO_LINE_END = "\\ No newline at end of file"

Contents = Callable[[bytes], bytes | None]


class _Edit(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


class _Comparison(NamedTuple):
    old: list[bytes]
    new: list[bytes]
    edits: list[_Edit]


def changes_of(record: Record, contents: Contents) -> tuple[FileChange, ...]:
    comparer = _Comparer(contents)
    return tuple(comparer.describe(path, steps)[0] for path, steps in _files(record))


def diffs_of(record: Record, contents: Contents) -> list[FileDiff]:
    # Showing whole files has its own allowance, so that the counts are those of `changes_of`.
    comparer, whole_files, page = _Comparer(contents), _Comparer(contents), _Page()
    diffs = []
    for path, steps in _files(record):
        change, comparisons = comparer.describe(path, steps)
        if change.form in ("text", "link") and not page.is_full:
            comparisons = [
                each if step.before and step.after else whole_files.compare(step)
                for step, each in zip(steps, comparisons, strict=True)
            ]
        diffs.append(page.add(change, comparisons))
    return diffs


def _files(record: Record) -> list[tuple[str, list[Step]]]:
    files = []
    for path, steps in record.items():
        of_file = [Step(*(None if is_a(state, Kind.FOLDER) else state for state in step)) for step in steps]
        if of_file := [step for step in of_file if step.before or step.after]:
            files.append((displayable(path), of_file))
    return sorted(files, key=lambda file: file[0])


def _form(steps: list[Step]) -> Literal["text", "binary", "link", "too large"]:
    states = [state for step in steps for state in step if state]
    if any(state.kind is Kind.NOT_KEPT for state in states):
        return "too large"
    if any(state.lines == BINARY for state in states):
        return "binary"
    return "link" if states[-1].kind is Kind.LINK else "text"


class _Comparer:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._effort_left = _TOTAL_EFFORT

    def describe(self, path: str, steps: list[Step]) -> tuple[FileChange, list[_Comparison | None]]:
        form = _form(steps)
        added = removed = 0
        comparisons = []
        for step in steps if form in ("text", "link") else ():
            comparison = self.compare(step) if step.before and step.after else None
            comparisons.append(comparison)
            if comparison:
                added += sum(edit.new_end - edit.new_start for edit in comparison.edits)
                removed += sum(edit.old_end - edit.old_start for edit in comparison.edits)
            else:
                # Exact for a whole file, and otherwise the least it can be.
                old, new = (state.lines if state else 0 for state in step)
                added, removed = added + max(new - old, 0), removed + max(old - new, 0)
        before, after = steps[0].before, steps[-1].after
        modes = None
        if before and after and before.mode != after.mode and Kind.LINK not in (before.kind, after.kind):
            modes = (before.mode, after.mode)
        kind: Literal["added", "changed", "deleted"] = "changed" if before else "added"
        return FileChange(path, kind if after else "deleted", form, added, removed, modes), comparisons

    def compare(self, step: Step) -> _Comparison | None:
        if step.before and step.after and step.before.digest == step.after.digest:
            return _Comparison([], [], [])
        if self._effort_left <= 0 or any(state and state.lines > MAX_COMPARED_LINES for state in step):
            return None
        old, new = self._lines(step.before), self._lines(step.after)
        return None if old is None or new is None else _Comparison(old, new, self._edits(old, new))

    def _lines(self, state: State | None) -> list[bytes] | None:
        content = self._contents(state.digest) if state else b""
        if content is None:
            return None
        *ended, last = content.split(b"\n")
        self._effort_left -= _EFFORT_TO_LOAD + len(content) // _BYTES_PER_EFFORT + 3 * len(ended)
        if state and state.kind is Kind.LINK:
            return [line + b"\n" for line in (*ended, last)]
        return [line + b"\n" for line in ended] + ([last] if last else [])

    def _edits(self, old: list[bytes], new: list[bytes]) -> list[_Edit]:
        """What cannot be matched within the allowance is shown as replaced whole."""
        from difflib import SequenceMatcher

        matcher = SequenceMatcher(None, old, new)
        places: dict[bytes, list[int]] = vars(matcher)["b2j"]
        cost_up_to = [0, *itertools.accumulate(2 + len(places.get(line, ())) for line in old)]
        allowance = min(_FILE_EFFORT, self._effort_left)
        edits, pending = [], [_Edit(0, len(old), 0, len(new))]
        while pending:
            old_start, old_end, new_start, new_end = edit = _trimmed(pending.pop(), old, new)
            cost = cost_up_to[old_end] - cost_up_to[old_start]
            if old_start < old_end and new_start < new_end and cost <= allowance:
                allowance -= cost
                self._effort_left -= cost
                in_old, in_new, size = matcher.find_longest_match(*edit)
                if size:
                    pending.append(_Edit(in_old + size, old_end, in_new + size, new_end))
                    pending.append(_Edit(old_start, in_old, new_start, in_new))
                    continue
            if old_start < old_end or new_start < new_end:
                edits.append(edit)
        return edits


def _trimmed(edit: _Edit, old: list[bytes], new: list[bytes]) -> _Edit:
    old_start, old_end, new_start, new_end = edit
    while old_start < old_end and new_start < new_end and old[old_start] == new[new_start]:
        old_start, new_start = old_start + 1, new_start + 1
    while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    return _Edit(old_start, old_end, new_start, new_end)


class _Page:
    """The room for hunks, which all of a turn's files share."""

    def __init__(self) -> None:
        self._lines_left, self._characters_left = MAX_DIFF_LINES, MAX_DIFF_CHARACTERS

    @property
    def is_full(self) -> bool:
        return self._lines_left <= 0 or self._characters_left <= 0

    def add(self, change: FileChange, comparisons: list[_Comparison | None]) -> FileDiff:
        hunks: list[Hunk] = []
        is_cut, room = None in comparisons, MAX_FILE_DIFF_LINES
        for comparison in filter(None, comparisons):
            for edits in _groups(comparison.edits):
                lead = min(CONTEXT_LINES, edits[0].old_start)
                lines: list[str] = []
                for line in _hunk_lines(comparison, edits, lead):
                    if self.is_full or len(lines) >= room:
                        is_cut = True
                        break
                    is_cut |= len(line) > MAX_LINE_CHARACTERS
                    lines.append(line[:MAX_LINE_CHARACTERS])
                    self._lines_left -= 1
                    self._characters_left -= len(lines[-1])
                room -= len(lines)
                if lines:
                    hunks.append(
                        Hunk(edits[0].old_start - lead + 1, edits[0].new_start - lead + 1, tuple(lines))
                    )
        return FileDiff(change, tuple(hunks), is_cut)


def _groups(edits: list[_Edit]) -> list[list[_Edit]]:
    groups: list[list[_Edit]] = []
    for edit in edits:
        if groups and edit.old_start - groups[-1][-1].old_end <= 2 * CONTEXT_LINES:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _hunk_lines(comparison: _Comparison, edits: list[_Edit], lead: int) -> Iterator[str]:
    old, new, _ = comparison
    position = edits[0].old_start - lead
    for edit in edits:
        yield from _marked(" ", old[position : edit.old_start])
        yield from _marked("-", old[edit.old_start : edit.old_end])
        yield from _marked("+", new[edit.new_start : edit.new_end])
        position = edit.old_end
    yield from _marked(" ", old[position : position + CONTEXT_LINES])


def _marked(mark: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        yield mark + line.removesuffix(b"\n").decode(errors="replace")
        if not line.endswith(b"\n"):
            yield _NO_LINE_END
