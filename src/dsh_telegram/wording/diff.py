"""What a turn changed in the files."""

from collections.abc import Sequence

from dsh_telegram.render.text import Text, code, fill
from dsh_telegram.snapshots.changes import FileChange, FileDiff
from dsh_telegram.wording.language import _, ngettext, phrase

PAGE_FILE = "changes.html"

nothing_changed = phrase("No files were changed.")
page_title = phrase("Changes")
back_to_list = phrase("↑ All files")
no_last_line_end = phrase("No newline at the end of the file")
rest_left_out = phrase("The rest of this diff is left out, because it is too large.")
all_left_out = phrase("This diff is left out, because it is too large.")


def line_counts(added: int, removed: int) -> tuple[str, str]:
    """A count of zero is an empty string."""
    return f"+{added:,}" if added else "", f"−{removed:,}" if removed else ""


def totals(files: Sequence[FileChange]) -> str:
    counts = line_counts(sum(file.added for file in files), sum(file.removed for file in files))
    return " ".join(filter(None, [ngettext("{n} file", "{n} files", len(files)), *counts]))


def what_happened(diff: FileDiff) -> str:
    """Empty for an ordinary edit, of which the counts say enough."""
    change = diff.change
    kinds = {"added": _("added"), "deleted": _("deleted")}
    forms = {"binary": _("binary"), "link": _("link"), "too large": _("too large to keep")}
    facts = [kinds.get(change.kind), forms.get(change.form)]
    if change.modes:
        before, after = (f"{mode:03o}" for mode in change.modes)
        facts.append(_("mode {before} → {after}").format(before=before, after=after))
    if diff.is_cut:
        facts.append(_("shown in part") if diff.hunks else _("too large to show"))
    return ", ".join(filter(None, facts))


def listed_file(name: str, diff: FileDiff) -> Text:
    happened = what_happened(diff)
    counts = line_counts(diff.change.added, diff.change.removed)
    facts = " ".join(filter(None, [*counts, happened and f"({happened})"]))
    return code(name) + (f" {facts}" if facts else "")


def more_files(number: int) -> str:
    return ngettext("… and {n} more", "… and {n} more", number)


def in_page() -> Text:
    return fill(_("The diff is in {file}."), file=code(PAGE_FILE))


def from_line(number: int) -> str:
    return _("Line {number}").format(number=number)
