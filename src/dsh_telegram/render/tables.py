"""Tables for a narrow screen: aligned columns where they fit, else one record for each row."""

from itertools import zip_longest

from wcwidth import width

from dsh_telegram.render.text import Text, bold, join, pre

PHONE_COLUMNS = 40
_GAP = "  "


def lay_out(rows: list[list[Text]], room: int) -> Text | None:
    """None if the padding or the repeated headers would take more characters than there is room for."""
    cells = [[(cell.unformatted() if cell.spans else cell).value for cell in row] for row in rows]
    blocks = [list(zip_longest(*(cell.split("\n") for cell in row), fillvalue="")) for row in cells]
    lines = [line for block in blocks for line in block]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    line = sum(widths) + len(_GAP) * (len(widths) - 1)
    if line > PHONE_COLUMNS:
        names = sum(len(name) + len(": \n") for name in cells[0])
        return _records(rows[0], rows[1:]) if names * (len(rows) - 1) <= room else None
    if line * len(lines) > room:
        return None
    header, *body = ("\n".join(_aligned(line, widths) for line in block) for block in blocks)
    rule = _GAP.join("─" * size for size in widths).rstrip()
    # Where a row takes several lines, only a gap shows where the next one starts.
    between = "\n\n" if any(len(block) > 1 for block in blocks[1:]) else "\n"
    return pre("\n".join([header, rule, between.join(body)] if body else [header, rule]))


def _aligned(line: tuple[str, ...], widths: list[int]) -> str:
    padded = (cell + " " * (size - width(cell)) for cell, size in zip(line, widths, strict=True))
    return _GAP.join(padded).rstrip()


def _records(header: list[Text], rows: list[list[Text]]) -> Text:
    header = [Text(name.value.replace("\n", " "), name.spans) for name in header]
    labels = [bold(name + Text(":")) + Text(" ") if name else Text() for name in header]
    records = (join("\n", map(Text.__add__, labels, row)) for row in rows)
    return join("\n\n", records) or bold(join(" · ", header))
