"""Changing a few keys of the settings file, and leaving the user's comments and layout alone."""

import json
from pathlib import Path

import yaml

from dsh_telegram import posix
from dsh_telegram.config.parsing import read_yaml


def _end_of(value: yaml.Node) -> int:
    """A list with a line for each item ends only where the next key begins."""
    is_lines = isinstance(value, yaml.SequenceNode) and not value.flow_style
    return int((value.value[-1] if is_lines else value).end_mark.index)


def update_settings(path: Path, changes: dict[str, object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    content = path.read_bytes() if path.exists() else b""
    text = content.decode(yaml.reader.Reader(content).encoding or "utf-8").removeprefix("\ufeff")
    root = yaml.compose(text)
    if isinstance(root, yaml.MappingNode) and root.flow_style:
        text = json.dumps(read_yaml(path) | changes, indent=2, ensure_ascii=False) + "\n"
    else:
        entries = root.value if isinstance(root, yaml.MappingNode) else []
        lines = {key: f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in changes.items()}
        for key, value in reversed(entries):
            if key.value in lines:
                text = text[: key.start_mark.index] + lines.pop(key.value) + text[_end_of(value) :]
        indent = " " * entries[0][0].start_mark.column if entries else ""
        text = "\n".join(filter(None, [text.rstrip(), *(indent + line for line in lines.values())])) + "\n"
    posix.write_private(path.resolve(), text)
