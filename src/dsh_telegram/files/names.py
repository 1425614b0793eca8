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
    # A keyboard ends a sentence with a full stop, and starts one with a capital.
    bare = unquoted.rstrip(".,。")
    names = [typed, unquoted, plain, *forms, bare, bare[:1].lower() + bare[1:]]
    return [name for name in dict.fromkeys(names) if name]
