"""Tokens, the balance and the daily limit."""

from collections.abc import Iterable, Sequence

from dsh_telegram.harness.events import Tokens
from dsh_telegram.render.text import Text, join
from dsh_telegram.wording.language import (
    _,
    as_label,
    brief,
    decimal,
    labelled,
    ngettext,
    number,
    phrase,
    quoted,
)

go_on_button = phrase("▶️ Go on")
not_now_button = phrase("Not now")
going_on = phrase("Going on.")
staying_paused = phrase("Paused until midnight. Any message asks again; /stop drops what waits.")
paused = phrase("⏸ Paused at the daily token limit")
this_chat = phrase("This chat")
this_session = phrase("This session")
today = phrase("Today")
last_30_days = phrase("30 days")
others = phrase("Others")


def _count(tokens: int) -> str:
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 1000)):
        if tokens >= 0.9995 * size:
            return decimal(tokens / size, 0 if tokens >= 9.95 * size else 1) + unit
    return str(tokens)


def spent(tokens: Tokens) -> str:
    form = ngettext("{count} token", "{count} tokens", tokens.total)
    count = form.format(count=_count(tokens.total))
    if not tokens.cached:
        return count
    share = f"{100 * tokens.cached // (tokens.cached + tokens.input)}%"
    return _("{tokens} ({share} cached)").format(tokens=count, share=share)


def chat(chat_id: int) -> str:
    return (_("Chat {id}") if chat_id > 0 else _("Group {id}")).format(id=chat_id)


def job(label: str) -> str:
    return f"⏰ {brief(label, 30)}"


def period(name: str, calls: int, tokens: Tokens, shares: Iterable[tuple[str, Tokens]] = ()) -> Text:
    if not calls:
        return labelled(as_label(name), _("nothing"))
    form = ngettext("{tokens} in {n} call", "{tokens} in {n} calls", calls)
    lines = ("• " + labelled(as_label(label), spent(share)).value for label, share in shares)
    return join("\n", [labelled(as_label(name), form.format(tokens=spent(tokens))), *lines])


def model(route: str) -> str:
    return f"🧠 {brief(route.partition('/')[2], 30)}"


def limit(used: int, allowed: int) -> Text:
    share = _("{used} of {allowed} used").format(used=number(used), allowed=number(allowed))
    return labelled(_("Daily limit:"), share)


def balance(amounts: Sequence[tuple[str, str]]) -> Text:
    listed = ", ".join(f"{amount} {currency}" for amount, currency in amounts)
    return labelled(_("DeepSeek balance:"), brief(listed) or _("none"))


def no_balance(error: object) -> Text:
    return labelled(
        _("DeepSeek balance:"), _("not known ({cause})").format(cause=quoted(error) or _("no answer"))
    )


def limit_reached(used: int, step: int) -> str:
    return _(
        "⏸ {used} tokens have been used today, which is past the daily limit. I have paused before the next "
        "model call, and nothing is lost. Go on for another {step} tokens?"
    ).format(used=number(used), step=number(step))
