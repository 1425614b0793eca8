"""Taking a turn back, and running it again."""

from collections.abc import Sequence

from dsh_telegram.harness.events import Background
from dsh_telegram.harness.models import Model
from dsh_telegram.render.text import Text, bold, code, join, paragraphs
from dsh_telegram.snapshots.changes import Gap, Plan
from dsh_telegram.store.exchanges import Exchange
from dsh_telegram.wording import queue, sessions, turns
from dsh_telegram.wording.asks import visible
from dsh_telegram.wording.language import _, in_quotes, ngettext, phrase, sentences

_FILES_NAMED = 12
_PATH_CHARACTERS = 60

diff_button = phrase("📄 Diff")
undo_button = phrase("↩️ Undo")
redo_button = phrase("↪️ Redo")
retry_button = phrase("🔁 Retry")
rewind_button = phrase("⏪ Go on from before it")
cancelled = phrase("Nothing was changed.")
no_turn = phrase("This session has no turn to go back on.")
despite_doubt_button = phrase("⚠️ The same, with the doubtful files too")
no_changes = phrase("That turn changed no files, unless in an ignored folder or by a background command.")
no_prompt = phrase("That turn had no prompt to run again.")
not_the_last = phrase(
    "That is no longer the last turn of this session, so I changed nothing. /undo goes back one turn at a time."
)
overtaken = phrase("The conversation has moved on since, so I changed nothing.")


def confirm_button(kind: str) -> str:
    return {"undo": undo_button, "redo": redo_button, "rewind": rewind_button}.get(kind, retry_button)()


def not_recorded(gap: Gap) -> str:
    return {
        Gap.TOO_MANY_FILES: _(
            "Its changes to files cannot be shown or undone: the project has too many files."
        ),
        Gap.TOO_MANY_BYTES: _("Its changes to files cannot be shown or undone: the project is too large."),
        Gap.EXPIRED: _("Its changes to files cannot be shown or undone: they are no longer kept."),
        Gap.FAILED: _("Its changes to files cannot be shown or undone: recording them failed."),
    }[gap]


def _listed(title: str, paths: Sequence[str]) -> Text | None:
    ends = (
        path if len(path) <= _PATH_CHARACTERS else "…" + path[-_PATH_CHARACTERS:]
        for path in paths[:_FILES_NAMED]
    )
    names: list[Text | str] = [Text("• ") + code(visible(end).replace("\n", "\\n")) for end in ends]
    more = [queue.and_more(len(paths) - _FILES_NAMED)] if paths[_FILES_NAMED:] else []
    return join("\n", [title, *names, *more]) if paths else None


def _left_alone(plan: Plan) -> list[Text | None]:
    return [
        _listed(_("Changed after the turn, so left alone:"), plan.changed_since),
        _listed(
            _("Doubtful, so left alone (it may be someone else's work, or an only copy):"), plan.doubtful
        ),
        _listed(_("⚠️ Too large to keep a copy of, so not undone:"), plan.not_kept),
        _listed(_("⚠️ Could not be put back:"), plan.failed),
    ]


def offer(
    kind: str,
    exchange: Exchange,
    plan: Plan | Gap,
    moved_git: bool,
    has_turn: bool,
    ends: Background,
    model: Model | None,
) -> Text:
    questions = {
        "undo": _("↩️ Undo the last turn?"),
        "undo run": _("↩️ Undo this run?"),
        "retry": _("🔁 Undo the last turn, and run it again?"),
    }
    files: list[Text | str | None] = (
        [not_recorded(plan)]
        if isinstance(plan, Gap)
        else [
            _listed(_("To be put back:"), plan.written),
            _listed(_("To be deleted:"), plan.deleted),
            *_left_alone(plan),
            _("No file changes.") if plan == Plan() else None,
        ]
    )
    effects = sentences(
        _("The conversation goes back to before it.") if kind != "undo run" else None,
        _("The model becomes {name}.").format(name=sessions.model_name(model)) if model else None,
        _("The running turn is stopped.") if has_turn else None,
        _("This also ends {work}.").format(work=", ".join(turns.background_work(ends)))
        if ends.total
        else None,
    )
    limits = sentences(
        _("⚠️ It made a commit or changed the branch, and that stays.") if moved_git else None,
        _("⚠️ It asked to run something outside the sandbox, and what that did stays.")
        if exchange.reached_outside
        else None,
        _("Commits, pushes, ignored folders and anything outside the project are not taken back.")
        if exchange.may_have_written
        else None,
    )
    question = questions.get(kind, _("✏️ Undo the last turn, and run it with the new text?"))
    return paragraphs(
        bold(question), in_quotes(exchange.title) if exchange.title else None, *files, effects, limits
    )


def done(kind: str, plan: Plan | Gap) -> Text:
    headline = {
        "undo": _("↩️ Undone. The conversation is back to before that turn."),
        "redo": _("↪️ Redone. The conversation has that turn again."),
        "undo run": _("↩️ Undone."),
        "redo run": _("↪️ Redone."),
        "rewind": _(
            "⏪ The conversation is back to before the turn that was refused. The files are as it left them."
        ),
    }.get(kind, _("🔁 Running it again."))
    if isinstance(plan, Gap):
        return paragraphs(headline, not_recorded(plan))
    counts = sentences(
        ngettext("I put back {n} file.", "I put back {n} files.", len(plan.written))
        if plan.written
        else None,
        ngettext("I deleted {n} file.", "I deleted {n} files.", len(plan.deleted)) if plan.deleted else None,
    )
    return paragraphs(sentences(headline, counts), *_left_alone(plan))
