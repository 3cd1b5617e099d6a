"""The timeline: a bar for each step, or for long runs how busy each host is."""

import os
from typing import TYPE_CHECKING

import numpy as np

from hetsim.arrays import NONE, Floats, Ints
from hetsim.reports.pictures import BLUE, GREEN, ORANGE, figure
from hetsim.reports.text import printable
from hetsim.scenario.steps import COMPUTE, FLOWS, JOB, TRAINING, TRANSFER
from hetsim.units import TIME_STEPS, counted, format_time

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hetsim.result import Result

_MOST_BARS = 60
_MOST_LANES = 256
_BINS = 900
_COLOURS = {
    "transfer": BLUE,
    "computation": ORANGE,
    "collective": GREEN,
    "training": "#7a5195",
    "job": "#999999",
}


def draw(result: "Result", path: str | os.PathLike[str]) -> None:
    span = result.makespan or 1.0
    unit, unit_name = next((s for s in reversed(TIME_STEPS) if span >= s[0]), TIME_STEPS[0])
    few = len(result) <= _MOST_BARS
    with figure(path, 10, 1.5 + 0.26 * max(len(result), 3) if few else 6.5) as drawing:
        if few:
            axes = drawing.subplots()
            _bars(axes, result, span, unit)
        else:
            top, axes = drawing.subplots(2, sharex=True, height_ratios=[1, 3])
            _in_flight(top, result, span, unit)
            _lanes(axes, result, span, unit)
        axes.set_xlabel(f"time ({unit_name})")
        title = f"{result.name} on {result.platform}: {counted(len(result), 'step')}"
        title = f"{printable(title)} in {format_time(result.makespan)}"
        drawing.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=11)


def _family(kind: Ints) -> Ints:
    """The position in `_COLOURS` of each kind of step."""
    return np.select(
        [(kind == TRANSFER) | (kind == FLOWS), kind == COMPUTE, kind == TRAINING, kind == JOB],
        [0, 1, 3, 4],
        2,
    )


def _short(text: str) -> str:
    return printable(text if len(text) <= 40 else text[:39] + "…")


def _bars(axes: "Axes", result: "Result", span: float, unit: float) -> None:
    family = _family(result.columns.kind)
    durations = result.end - result.start
    for number, (name, colour) in enumerate(_COLOURS.items()):
        if len(rows := np.flatnonzero(family == number)):
            widths = np.maximum(durations[rows], span / 600) / unit
            axes.barh(rows, widths, 0.64, result.start[rows] / unit, color=colour, label=name)
    labels = []
    for row, step in enumerate(result):
        where = step.kind if row in result.ranks else step.src
        where = f"{step.src} → {step.dst}" if step.dst else where
        labels.append(_short(step.id) + (f"  ({_short(where)})" if where else ""))
        place = step.end / unit, row
        text = format_time(step.duration)
        axes.annotate(text, place, (4, 0), textcoords="offset points", va="center", fontsize=8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(0, 1.1 * span / unit), ylim=(max(len(labels), 1) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    if labels:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0)


def _mean_running(lane: Ints, lanes: int, start: Floats, end: Floats, span: float) -> Floats:
    """For each lane and slice of time, the mean number of steps that are running."""
    change = np.zeros(lanes * (_BINS + 2))
    for times, sign in ((start, 1), (end, -1)):
        late, whole = np.modf(times / span * _BINS)
        cell = lane * (_BINS + 2) + whole.astype(np.int64)
        change += sign * np.bincount(cell, 1 - late, len(change))
        change += sign * np.bincount(cell + 1, late, len(change))
    return np.maximum(np.cumsum(change.reshape(lanes, -1), axis=1)[:, :_BINS], 0)


def _in_flight(axes: "Axes", result: "Result", span: float, unit: float) -> None:
    own = ~np.isin(result.columns.kind, (FLOWS, JOB))
    family = _family(result.columns.kind[own])
    running = _mean_running(family, len(_COLOURS), result.start[own], result.end[own], span)
    present = np.unique(family)
    names, colours = (np.array(list(v))[present] for v in (_COLOURS, _COLOURS.values()))
    times = (np.arange(_BINS) + 0.5) * span / _BINS / unit
    axes.stackplot(times, running[present], labels=names, colors=colours, step="mid", linewidth=0)
    axes.set_ylabel("steps running")
    axes.grid(axis="y")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0)


def _lanes(axes: "Axes", result: "Result", span: float, unit: float) -> None:
    """A lane for each host that sends or computes, or for each run of such hosts."""
    columns = result.columns
    plain = (columns.src != NONE) & (columns.kind <= COMPUTE)
    parties: dict[int, list[int]] = {}
    for step, ranks in result.ranks.items():
        parties.setdefault(id(ranks), []).append(step)
    members = [np.array(result.ranks[steps[0]]) for steps in parties.values()]
    hosts = np.unique(np.concatenate([columns.src[plain], *members]))
    if not len(hosts):
        return
    per_lane = -(-len(hosts) // _MOST_LANES)
    lanes = -(-len(hosts) // per_lane)

    def lane_of(host: Ints) -> Ints:
        return np.searchsorted(hosts, host) // per_lane

    busy = _mean_running(
        lane_of(columns.src[plain]), lanes, result.start[plain], result.end[plain], span
    )
    for steps, party in zip(parties.values(), members, strict=True):
        running = _mean_running(
            np.zeros(len(steps), int), 1, result.start[steps], result.end[steps], span
        )
        busy += np.bincount(lane_of(party), minlength=lanes)[:, None] * running
    busy /= np.bincount(lane_of(hosts))[:, None]
    extent = 0, span / unit, lanes - 0.5, -0.5
    image = axes.imshow(
        busy, "Greys", aspect="auto", extent=extent, interpolation="nearest", vmin=0
    )
    ticks = range(0, lanes, -(-lanes // 24))
    axes.set_yticks(ticks, [_short(result.hosts[hosts[lane * per_lane]]) for lane in ticks])
    axes.figure.colorbar(image, ax=axes, pad=0.01, label="steps running on the host")
