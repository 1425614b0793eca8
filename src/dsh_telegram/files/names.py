"""The file that a name typed on a phone may mean."""

import unicodedata

_QUOTES = "`\"'“”„‘’‚«»‹›「」『』《》"
# What a phone's keyboard makes of plain characters.
_SMART = str.maketrans(
    {"—": "--", "–": "--", "…": "...", "‘": "'", "’": "'", "“": '"', "”": '"', "\xa0": " "}
)


def spellings(typed: str) -> list[str]:
    """The likeliest first. A file with the very name that was typed wins."""
    unquoted = typed.strip(_QUOTES + " \xa0")
    plain = unquoted.translate(_SMART)
    # macOS writes accents as separate characters, and keyboards as one.
    forms = (unicodedata.normalize(form, name) for name in (unquoted, plain) for form in ("NFC", "NFD"))
    return [name for name in dict.fromkeys([typed, unquoted, plain, *forms]) if name]
