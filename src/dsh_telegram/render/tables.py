"""Tables for a narrow screen: aligned columns where they fit, else one record for each row."""

from wcwidth import width

from dsh_telegram.render.text import Text, bold, join, pre

PHONE_COLUMNS = 40
_GAP = "  "


def lay_out(rows: list[list[Text]]) -> Text:
    cells = [[cell.unformatted().value for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    if sum(widths) + len(_GAP) * (len(widths) - 1) > PHONE_COLUMNS:
        return _records(rows[0], rows[1:])
    cells.insert(1, ["─" * size for size in widths])
    padded = (
        [cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)] for row in cells
    )
    return pre("\n".join(_GAP.join(row).rstrip() for row in padded))


def _records(header: list[Text], rows: list[list[Text]]) -> Text:
    def field(name: Text, cell: Text) -> Text:
        return bold(name + ":") + " " + cell if name else cell

    return join("\n\n", (join("\n", map(field, header, row)) for row in rows)) or bold(join(" · ", header))
