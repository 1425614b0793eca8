"""Commands in advice, written so that they work as typed: from a checkout, `dsh-telegram` is not on PATH."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

NAME = "dsh-telegram"
_COMMAND = re.compile(rf"(?<![\w/-]){NAME} (setup|run|doctor|service|allow|deny)\b", re.ASCII)
_program, _options = NAME, ""


def learn_invocation(config: Path | None) -> None:
    global _program, _options
    script, found = Path(sys.executable).with_name(NAME), shutil.which(NAME)
    if not (found and script.exists() and script.samefile(found)):
        _program = _short(script) if script.exists() else f"{_short(Path(sys.executable))} -m dsh_telegram"
    _options = f" --config {_short(config.absolute())}" if config else ""


def _short(path: Path) -> str:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    return (
        f"~/{shlex.quote(str(path.relative_to(home)))}"
        if path.is_relative_to(home)
        else shlex.quote(str(path))
    )


def as_typed(text: str, in_template: bool = False) -> str:
    """In a template that is yet to be filled in, a path's braces must not count as fields."""

    def typed(found: re.Match[str]) -> str:
        command = f"{_program} {found[1]}{_options}"
        return command.replace("{", "{{").replace("}", "}}") if in_template and "{" in text else command

    return _COMMAND.sub(typed, text) if NAME in text else text
