"""A table as plain text or Markdown."""
import math

from .results import Cell, Table, lead


def figure(cell: Cell) -> str:
    """Three significant digits, without an exponent."""
    if isinstance(cell, str):
        return cell
    decimals = max(0, 2 - math.floor(math.log10(float(f"{cell:.3g}")))) if cell > 0 else 0
    return f"{cell:.{decimals}f}"


def grid(table: Table) -> list[list[str]]:
    leads = {name: lead(row) for name, row in table.rows.items()}
    compared = any(leads.values())
    lines = [[table.axis, *table.columns] + ["best peer / sluice"] * compared]
    for name, row in table.rows.items():
        ratio = f"{figure(best[1])}x" if (best := leads[name]) else "-"
        lines.append([name, *(figure(row.get(c, "-")) for c in table.columns)] + [ratio] * compared)
    return lines


def caption(table: Table) -> str:
    return table.heading + (f", in {table.unit}" if table.unit else "")


def plain(table: Table) -> str:
    lines = grid(table)
    first, *widths = (max(map(len, column)) for column in zip(*lines))
    body = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
            for name, *cells in lines]
    return "\n".join([caption(table), *body, ""])


def markdown(table: Table) -> str:
    head, *body = grid(table)
    rule = ["---"] + ["---:"] * (len(head) - 1)
    lines = ["| " + " | ".join(line) + " |" for line in (head, rule, *body)]
    return "\n".join([caption(table) + ":", "", *lines, ""])
