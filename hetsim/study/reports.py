"""A study's table as text, CSV and a picture."""

import csv
import io
import math
import os
import re
from collections import defaultdict
from itertools import islice
from typing import TYPE_CHECKING, Any

from hetsim import files
from hetsim.reports.pictures import BLUE, GREEN, ORANGE, PINK, RED, SKY, figure
from hetsim.reports.text import FORMULA, bullets, printable, table
from hetsim.units import counted, format_time

if TYPE_CHECKING:
    from hetsim.study.table import Table

MOST_ROWS = 60
_COLOURS = BLUE, ORANGE, GREEN, PINK, RED, SKY
_SAME = 1e-9


def _cell(name: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else value
    if value == math.inf:
        return "never ends"
    if name == "difference":
        return f"{value:+.2%}" if abs(value) >= 5e-5 else "0"
    if name.endswith("slowdown"):
        return f"{value:.3f}×"
    formats = {"utilisation": f"{value:.1%}", "tokens_per_second": f"{value:,.0f}"}
    return formats.get(name) or format_time(value)


def _label(row: dict[str, Any], paths: list[str]) -> str:
    return (
        row.get("upgrade")
        or ", ".join(f"{path}={row[path]}" for path in paths if row[path])
        or "as given"
    )


def summary(study: "Table") -> str:
    names = [
        name
        for name, values in study.columns.items()
        if name not in ("error", "sought") and (any(values) or name == "makespan")
    ]
    rows = [
        [_cell(name, row[name]) or "failed" * (name == "makespan") for name in names]
        for row in islice(study, MOST_ROWS)
    ]
    align = "".join("<" if name in (*study.paths, "upgrade") else ">" for name in names)
    lines = [
        printable(f"{study.name}: {counted(len(study), 'point')}"),
        "",
        *table(names, rows, align),
    ]
    if len(study) > MOST_ROWS:
        lines.append(f"… {len(study) - MOST_ROWS:,} more; --csv and --parquet give every point.")
    lines.append("")
    if failed := [row for row in study if row["error"]]:
        reasons = (f"{_label(row, study.paths)}: {row['error']}" for row in failed[:5])
        lines += [f"{counted(len(failed), 'point')} failed:", *bullets(reasons), ""]
    if study.resumed:
        lines.append(f"Taken from an interrupted run: {counted(study.resumed, 'point')}.")
    return "\n".join([*lines, *map(printable, _answer(study))])


def _answer(study: "Table") -> list[str]:
    rows, seek = [row for row in study if not row["error"]], study.spec.seek
    if seek:
        lines, goal = [], f"the makespan within {format_time(seek.makespan)}"
        for row in rows[:MOST_ROWS]:
            given = f" with {_label(row, study.paths)}" * bool(study.paths)
            if row[seek.path]:
                lines.append(
                    f"The {row['sought']} {seek.path} that keeps {goal}{given} is {row[seek.path]}."
                )
            else:
                span = f"from {seek.nth(0)} to {seek.nth(seek.candidates - 1)}"
                lines.append(f"No {seek.path} {span} keeps {goal}{given}.")
        return lines
    best, worst = (pick(rows, key=lambda row: row["makespan"]) for pick in (min, max))
    if worst["makespan"] <= best["makespan"] * (1 + _SAME):
        return [f"The makespan is {format_time(best['makespan'])} at every point that ran."]
    if study.spec.upgrades:
        best = next(row for row in rows if row["makespan"] <= best["makespan"] * (1 + _SAME))
        if best["upgrade"] == "none":
            return ["Doubling none of these links shortens the makespan."]
        return [f"Doubling {best['upgrade']} helps most: {best['difference']:+.1%}."]
    longer = f", {worst['makespan'] / best['makespan'] - 1:.1%} longer" if best["makespan"] else ""
    return [
        f"Fastest: {format_time(best['makespan'])} ({_label(best, study.paths)}).",
        f"Slowest: {format_time(worst['makespan'])}{longer} ({_label(worst, study.paths)}).",
    ]


def write_csv(study: "Table", path: str | os.PathLike[str]) -> None:
    def as_text(cell: Any) -> Any:
        return re.sub(FORMULA, r"'\1", cell) if isinstance(cell, str) else cell

    with files.replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
        writer = csv.writer(text)
        writer.writerow(map(as_text, study.columns))
        writer.writerows(map(as_text, row) for row in zip(*study.columns.values(), strict=True))
        text.detach()


def draw(study: "Table", path: str | os.PathLike[str]) -> None:
    """A bar for each of a few points. For many, a line along the last path for each of the rest."""
    rows = [row for row in study if not row["error"]]
    few, failed = len(rows) <= MOST_ROWS or not study.paths, len(study) - len(rows)
    title = study.name + f" ({failed:,} failed and not shown)" * bool(failed)
    paths = study.paths + ([study.spec.seek.path] if study.spec.seek else [])
    with figure(path, 10, 1.4 + 0.3 * len(rows[:MOST_ROWS]) if few else 6) as drawing:
        axes = drawing.subplots()
        drawing.suptitle(printable(title), x=0.01, ha="left", fontweight="bold", fontsize=11)
        if few:
            rows = rows[:MOST_ROWS]
            bars = axes.barh(range(len(rows)), [row["makespan"] for row in rows], 0.64, color=BLUE)
            axes.bar_label(bars, [format_time(row["makespan"]) for row in rows], padding=4)
            axes.set_yticks(range(len(rows)), [printable(_label(row, paths))[-90:] for row in rows])
            axes.set(xlabel="makespan (s)", ylim=(len(rows) - 0.4, -0.6), xmargin=0.12)
            return
        *others, last = study.paths
        place = {value: i for i, value in enumerate(dict.fromkeys(row[last] for row in rows))}
        lines: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for row in rows:
            lines[printable(_label(row, others))].append((place[row[last]], row["makespan"]))
        named = len(lines) <= len(_COLOURS)
        for number, (label, points) in enumerate(islice(lines.items(), 1000)):
            axes.plot(*zip(*points, strict=True), ".-", color=_COLOURS[number * named], label=label)
        ticks = list(place.items())[:: len(place) // 12 + 1]
        axes.set_xticks([i for _, i in ticks], [printable(str(value))[:30] for value, _ in ticks])
        axes.set(xlabel=printable(last), ylabel="makespan (s)", ylim=(0, None))
        axes.grid(axis="y")
        if others and named:
            axes.legend()
