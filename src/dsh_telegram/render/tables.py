"""Tables for a narrow screen: aligned columns where they fit, else one record for each row."""

from wcwidth import width

from dsh_telegram.render.text import Text, bold, join, pre

PHONE_COLUMNS = 40
_GAP = "  "


def lay_out(rows: list[list[Text]], room: int) -> Text | None:
    """None if the padding or the repeated headers would take more characters than there is room for."""
    cells = [[(cell.unformatted() if cell.spans else cell).value for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    line = sum(widths) + len(_GAP) * (len(widths) - 1)
    if line > PHONE_COLUMNS:
        names = sum(len(name) + len(": \n") for name in cells[0])
        return _records(rows[0], rows[1:]) if names * (len(rows) - 1) <= room else None
    if line * len(rows) > room:
        return None
    cells.insert(1, ["─" * size for size in widths])
    padded = (
        [cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)] for row in cells
    )
    return pre("\n".join(_GAP.join(row).rstrip() for row in padded))


def _records(header: list[Text], rows: list[list[Text]]) -> Text:
    labels = [bold(name + Text(":")) + Text(" ") if name else Text() for name in header]
    records = (join("\n", map(Text.__add__, labels, row)) for row in rows)
    return join("\n\n", records) or bold(join(" · ", header))
