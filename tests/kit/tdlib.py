"""Telegram's own code as the judge of text. These functions of TDLib need no client and no network."""

import json
import re

import tdjson

_PREFIX = "textEntityType"
_NAMES = {
    "text_link": "TextUrl",
    "blockquote": "BlockQuote",
    "expandable_blockquote": "ExpandableBlockQuote",
    "email": "EmailAddress",
    "text_mention": "MentionName",
}
_KINDS = {name: kind for kind, name in _NAMES.items()} | {"PreCode": "pre"}
_NOT_IN_BOT_API = ("media_timestamp", "bank_card_number")
_SEALED = ("code", "pre", "text_link")  # nothing is detected inside these


class Rejected(Exception):
    pass


def _execute(function, **arguments):
    answer = json.loads(tdjson.td_execute(json.dumps({"@type": function, **arguments}).encode()))
    if answer["@type"] == "error":
        raise Rejected(answer["message"])
    return answer


_execute("setLogVerbosityLevel", new_verbosity_level=0)


def as_typed(typed):
    """The text and entities that a bot gets when a person types this and sends it."""
    text, entities = _trimmed(*_parse_markdown(typed, []))
    sealed = [entity for entity in entities if entity["type"] in _SEALED]
    for found in map(_from_tdlib, _execute("getTextEntities", text=text)["entities"]):
        if found["type"] not in _NOT_IN_BOT_API and not any(_overlap(found, other) for other in sealed):
            entities.append(found)
    return text, sorted(entities, key=lambda entity: (entity["offset"], -entity["length"]))


def checked(text, entities):
    """The text that is left once a bot has sent it, or Rejected."""
    if entities:
        _parse_markdown(text, entities)
    # Inside a code block the text is cleaned, and its marks are left alone.
    return _parse_markdown(text, [{"type": "pre", "offset": 0, "length": _units(text)}])[0]


def file_name(name):
    return _execute("cleanFileName", file_name=name)["text"] or "file"


def _parse_markdown(text, entities):
    parsed = _execute("parseMarkdown", text={"text": text, "entities": [*map(_to_tdlib, entities)]})
    return parsed["text"], [*map(_from_tdlib, parsed["entities"])]


def _trimmed(text, entities):
    """Sending trims the text, though not into an entity at its start. `parseMarkdown` leaves that out."""
    text = text.rstrip(" \n")
    end = _units(text)
    entities = [entity for entity in entities if entity["offset"] < end]
    start = min([len(text) - len(text.lstrip(" \n")), *(entity["offset"] for entity in entities)])
    return text[start:], [
        entity | {"offset": entity["offset"] - start, "length": min(entity["length"], end - entity["offset"])}
        for entity in entities
    ]


def _to_tdlib(entity):
    details = {key: entity[key] for key in ("url", "language", "custom_emoji_id") if key in entity}
    kind = str(entity.get("type"))
    name = "PreCode" if kind == "pre" and "language" in entity else kind.title().replace("_", "")
    kind_object = {"@type": _PREFIX + _NAMES.get(kind, name), **details}
    return {"offset": entity.get("offset"), "length": entity.get("length"), "type": kind_object}


def _from_tdlib(entity):
    name = entity["type"]["@type"].removeprefix(_PREFIX)
    kind = _KINDS.get(name) or re.sub(r"\B(?=[A-Z])", "_", name).lower()
    details = {key: entity["type"][key] for key in ("url", "language") if key in entity["type"]}
    return {"type": kind, "offset": entity["offset"], "length": entity["length"], **details}


def _overlap(one, other):
    return (
        one["offset"] < other["offset"] + other["length"] and other["offset"] < one["offset"] + one["length"]
    )


def _units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
