"""aiogram's models, which are generated from the Bot API's documentation, as the judge of calls."""

import functools
import gc

from pydantic import BaseModel, ValidationError


@functools.cache
def _aiogram():
    """It takes seconds to import, so only a run that has calls to check pays for it."""
    import aiogram.methods
    import aiogram.types

    # Otherwise every full collection walks its models, and stalls an emulator that is timing answers.
    gc.collect()
    gc.freeze()
    return aiogram


def check_calls(calls):
    """Raise if a call has an unknown method or field, lacks a field, or has one of the wrong type."""
    made = (call for call in calls if call.method != "download" and call.status != "stall")
    if problems := sorted({f"{call.method}: {problem}" for call in made for problem in _problems(call)}):
        raise AssertionError("\n".join(["Calls that the Bot API does not describe:", *problems]))


def _problems(call):
    model = getattr(_aiogram().methods, call.method[:1].upper() + call.method[1:], None)
    if not model:
        return ["unknown method"]
    files = dict.fromkeys(call.uploads, _aiogram().types.BufferedInputFile(b"", "file"))
    try:
        request = model.model_validate(call.params | files, strict=True)
    except ValidationError as error:
        return [f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()]
    return [f"{path}: unknown field" for path in _unknown_fields(request)]


def _unknown_fields(value, path=""):
    """The models keep the fields that they do not know, and raise nothing."""
    if isinstance(value, list):
        for element in value:
            yield from _unknown_fields(element, path)
    elif isinstance(value, BaseModel):
        yield from (path + name for name in value.model_extra or {})
        for name, inner in vars(value).items():
            yield from _unknown_fields(inner, f"{path}{name}.")
