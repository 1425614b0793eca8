"""Holds the translations against the source. With --update, it first gives them the source's list of sentences."""

import string
import sys

from babel.messages import Catalog, pofile
from babel.messages.extract import extract_from_dir

from dsh_telegram.wording.language import CATALOGUES, TRANSLATED

KEYWORDS = {"_": None, "phrase": None, "ngettext": (1, 2)}


def sentences():
    found = Catalog(project="dsh-telegram-bridge")
    for file, _, sentence, comments, _ in extract_from_dir(
        CATALOGUES.parent, keywords=KEYWORDS, comment_tags=["Translators:"]
    ):
        found.add(sentence, locations=[(file, None)], auto_comments=comments)
    return found


def read(language):
    with (CATALOGUES / f"{language}.po").open("rb") as file:
        return pofile.read_po(file)


def fields(text):
    try:
        return {name for _, name, _, _ in string.Formatter().parse(text) if name is not None}
    except ValueError:
        return {"a brace that is not closed"}


def faults(catalogue, wanted):
    known, needed = ({message.id: message for message in each if message.id} for each in (catalogue, wanted))
    yield from (f"stale: {id!r}" for id in [*known.keys() - needed.keys(), *catalogue.obsolete])
    for id in needed:
        message = known.get(id)
        forms = message and (message.string if message.pluralizable else [message.string])
        if not (forms and all(forms)) or message.fuzzy:
            yield f"missing: {id!r}"
        # Every form needs the plural's fields, since Russian has its first for 21 too.
        elif any(fields(form) != fields(id[1] if message.pluralizable else id) for form in forms):
            yield f"other placeholders: {id!r}"


def update(language, wanted):
    catalogue = read(language)
    catalogue.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
    with (CATALOGUES / f"{language}.po").open("wb") as file:
        pofile.write_po(
            file, catalogue, width=None, ignore_obsolete=True, sort_by_file=True, include_lineno=False
        )


if __name__ == "__main__":
    source = sentences()
    for code in TRANSLATED if "--update" in sys.argv else ():
        update(code, source)
    lines = [f"{code}.po: {fault}" for code in TRANSLATED for fault in faults(read(code), source)]
    sys.exit("\n".join([*lines, "Run `make catalogues`, and translate what is new."]) if lines else 0)
