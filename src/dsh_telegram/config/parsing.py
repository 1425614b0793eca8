"""Reading a user's file into a model, with errors that name the file, the key and the cure."""

import difflib
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from dsh_telegram.errors import ConfigError

MAX_FILE_BYTES = 1_000_000
_FREE_TEXT_KEYS = ("prompt", "reminder", "label")
_HASH = re.compile(r"[ \t]+#[^\s#]")
_YES, _NO = ("yes", "y", "true", "on"), ("no", "n", "false", "off", "never")
_YAML_ADVICE = (
    "Check it and the line before for a tab or a pasted no-break space, and put quotes around "
    "a value that holds a colon or starts with a symbol."
)


class Section(BaseModel):
    """A mapping with camelCase keys. A key with no value counts as left out."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
    )
    misplaced_keys: ClassVar[Mapping[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            raise ValueError("expected keys with values, each key followed by a colon and a space")
        known = [to_camel(name) for name in cls.model_fields]
        for key in data:
            if key in cls.misplaced_keys:
                raise ValueError(f"{key} {cls.misplaced_keys[key]}")
            if key not in known:
                nearest = difflib.get_close_matches(str(key), known, n=1, cutoff=0)[0]
                raise ValueError(f"unknown key {str(key)[:30]!r}. The nearest known key is {nearest!r}")
        return {key: value for key, value in data.items() if value not in (None, "")}


def one_of(yes: str = "", no: str = "") -> BeforeValidator:
    """For a choice of words, in any case. It says which a plain yes and no mean."""

    def meant(value: object) -> str:
        word = str(value).strip().lower()
        return yes if yes and word in _YES else no if no and word in _NO else word

    return BeforeValidator(meant)


def one_or_many(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def listed(value: object) -> list[object]:
    """Words may also stand on one line, with commas or spaces between them."""
    return [*re.findall(r"[^\s,;]+", value)] if isinstance(value, str) else one_or_many(value)


S = TypeVar("S", bound=Section)


def validate(section: type[S], data: object, source: object, context: Mapping[str, Any] | None = None) -> S:
    try:
        return section.model_validate(data, context=context)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise ConfigError(": ".join([str(source), *_name_place(data, first["loc"]), reason]) + ".") from None


def _name_place(data: Any, location: tuple[int | str, ...]) -> list[str]:
    """Spell out a path into the data, calling a list item by its id where it has one."""
    names = []
    for step in location:
        if isinstance(step, str):
            data = data.get(step) if isinstance(data, dict) else None
            names.append(step)
        elif isinstance(data, list):
            data = data[step]
            names.append(str(data["id"]) if isinstance(data, dict) and data.get("id") else f"item {step + 1}")
    return names


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise ConfigError(f"{path}: is over 1 MB. Is it the right file?")
    return content


class _CutByHash(yaml.MarkedYAMLError):
    pass


def _is_cut_by_hash(value: yaml.Node) -> bool:
    """By what looks like an issue's number or a tag. A comment has a space after its sign."""
    mark = value.end_mark
    return (
        isinstance(value, yaml.ScalarNode)
        and not value.style
        and bool(_HASH.match(mark.buffer or "", mark.pointer or 0))
    )


class _TextLoader(yaml.BaseLoader):
    """Leaves scalars as typed, for the model to convert: YAML 1.1 reads 010 as 8 and off as false."""

    def construct_scalar(self, node: Any) -> Any:
        return "" if node.style is None and node.value in ("~", "null") else super().construct_scalar(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
            if key.value in _FREE_TEXT_KEYS and _is_cut_by_hash(value):
                raise _CutByHash(problem=key.value, problem_mark=value.end_mark)
        mapping = super().construct_mapping(node, deep)
        # As DSH's own reader gives it. Taken as left out, it would mean another folder than was meant.
        is_home = any(
            (key.value, value.value) == ("cwd", "~") and not value.style for key, value in node.value
        )
        return mapping | {"cwd": None} if is_home else mapping


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_bytes(path), _TextLoader) or {}
    except _CutByHash as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"{path}: line {line}: {error.problem}: YAML takes all from the # on as a comment. Put the text in quotes."
        ) from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}: line {line}: not valid YAML: {error.problem}. {_YAML_ADVICE}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path}: is not readable as text. Save it as UTF-8.") from None
