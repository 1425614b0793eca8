"""A command's output, as a terminal would leave it on the screen."""

import re

# Colours and movements, titles and links, and the choice of a character set.
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])")


def without_escapes(output: str) -> str:
    return _ESCAPES.sub("", output)


def as_shown(output: str) -> str:
    """Of a line that was redrawn, as a progress bar is, only its last state."""
    lines = without_escapes(output).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
