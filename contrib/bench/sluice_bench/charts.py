"""Charts of a table: curves for a sweep, and otherwise Sluice's lead over the best peer."""
from .results import SLUICE, Table, lead
from .svg import INK, MUTED, Canvas, LogScale
from .text import figure

WIDTH = 640
AHEAD = "#0b62c4"
BEHIND = "#c8501e"
COLOURS = {SLUICE: AHEAD, "ucx": BEHIND, "pt2pt": "#2a9164", "sm/rdma": "#8a6d3b",
           "5-ucx": "#d99a00", "5-ucx-nb": "#c46aa5", "5-sm/rdma": "#7a7f87", "mpich": "#6f4bb8",
           "mpich-ofi": "#3a2470", "batch_by_host=false": "#7fb0e6", "by_rank": BEHIND,
           "by_host": "#7a7f87"}
NOT_RMA = "ping_pong"  # the yardstick's reference row, which uses no window


def lead_bars(table: Table) -> Canvas | None:
    leads = sorted(((found[1], name, found[0]) for name, row in table.rows.items()
                    if name != NOT_RMA and (found := lead(row))), reverse=True)
    if not leads:
        return None
    top, pitch = 62, 20
    bottom = top + pitch * len(leads)
    canvas = Canvas(WIDTH, bottom + 30, table.heading,
                    "Sluice's speed as a multiple of the fastest peer's on each row (log scale)")
    x = LogScale(min(leads[-1][0], 1) / 1.1, max(leads[0][0], 2), 140, WIDTH - 140)
    for tick in x.decades():
        canvas.line([(x(tick), top), (x(tick), bottom)])
        canvas.text(x(tick), bottom + 16, f"{tick:g}x", "middle", MUTED)
    for index, (ratio, name, peer) in enumerate(leads):
        y = top + pitch * index
        left, right = sorted((x(1), x(ratio)))
        canvas.text(132, y + 14, name, "end")
        canvas.add("rect", x=left, y=y + 3, width=right - left, height=pitch - 6,
                   fill=AHEAD if ratio >= 1 else BEHIND)
        canvas.text(right + 6, y + 14, f"{figure(ratio)}x {peer}")
    canvas.line([(x(1), top), (x(1), bottom)], INK)
    return canvas


def tick_label(value: int, axis: str) -> str:
    if axis == "bytes" and value >= 1 << 10:
        return f"{value >> 20} Mi" if value >= 1 << 20 else f"{value >> 10} Ki"
    return str(value)


def draw_curve(canvas: Canvas, points: list[tuple[float, float]], column: str) -> None:
    colour = COLOURS.get(column, INK)
    width = 3 if column == SLUICE else 1.3
    canvas.line(points, colour, width)
    for x, y in points:
        canvas.add("circle", cx=x, cy=y, r=width / 2 + 1.4, fill=colour)


def draw_legend(canvas: Canvas, table: Table, x: float, top: float) -> None:
    for index, column in enumerate(table.columns):
        y = top + 20 * index
        failures = [cell for row in table.rows.values() if isinstance(cell := row.get(column), str)]
        draw_curve(canvas, [(x, y), (x + 16, y)], column)
        canvas.text(x + 24, y + 4, f"{column} ({failures[0]})" if failures else column)


def curves(table: Table) -> Canvas | None:
    times = [time for column in table.columns for time in table.numbers(column).values()]
    points = [int(name) for name in table.rows]
    if not times or len(points) < 2:
        return None
    left, right, top, bottom = 64, WIDTH - 170, 60, 290
    canvas = Canvas(WIDTH, bottom + 46, table.heading, f"{table.unit}; lower is better")
    x = LogScale(min(points), max(points), left + 8, right - 8)
    y = LogScale(min(times) / 3.2, max(times) * 3.2, bottom, top)  # spans a decade at least
    for tick in y.decades():
        canvas.line([(left, y(tick)), (right, y(tick))])
        canvas.text(left - 6, y(tick) + 4, f"{tick:g}", "end", MUTED)
    canvas.line([(left, bottom), (right, bottom)], MUTED)
    for point in points:
        canvas.text(x(point), bottom + 16, tick_label(point, table.axis), "middle", MUTED)
    canvas.text((left + right) / 2, bottom + 34, table.axis, "middle")
    for column in reversed(table.columns):
        measured = table.numbers(column).items()
        draw_curve(canvas, [(x(int(name)), y(time)) for name, time in measured], column)
    draw_legend(canvas, table, right + 16, top + 8)
    return canvas


def draw(table: Table) -> Canvas | None:
    """None if the table holds nothing to compare, or compares Sluice with itself."""
    if table.section in ("model", "reads"):
        return None
    return curves(table) if all(name.isdigit() for name in table.rows) else lead_bars(table)
