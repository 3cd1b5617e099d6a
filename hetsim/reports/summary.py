"""A result as a table of timings."""

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from hetsim.reports.devices import training_lines
from hetsim.reports.text import bullets, printable, table
from hetsim.scenario.steps import FLOWS, JOB
from hetsim.units import counted, format_bandwidth, format_size, format_time

if TYPE_CHECKING:
    from hetsim.result import JobReport, Result, Step

MOST_ROWS = 60
_SHOWN = 10


def summary(result: "Result") -> str:
    lines = [printable(f"{result.name} on {result.platform}"), f"Model: {result.model}", ""]
    if len(result) <= MOST_ROWS:
        rows = [_row(step) for step in result]
    else:
        last = np.argpartition(result.end[_SHOWN:], -_SHOWN)[-_SHOWN:] + _SHOWN
        rows = [_row(result.step(position)) for position in range(_SHOWN)]
        rows.append([f"… {len(result) - 2 * _SHOWN:,} more steps, then the last {_SHOWN} to end:"])
        rows += [
            _row(result.step(p)) for p in sorted(last.tolist(), key=lambda p: (result.end[p], p))
        ]
    lines += table(
        ["step", "kind", "where", "size", "start", "end", "duration", "rate"], rows, "<<<>>>>>"
    )
    lines.append("")
    if (
        len(result) > MOST_ROWS
        and (own := (result.columns.kind != FLOWS) & (result.columns.kind != JOB)).any()
    ):
        durations = np.sort((result.end - result.start)[own])
        least, median, tail, most = (
            format_time(durations[round(share * (len(durations) - 1))])
            for share in (0, 0.5, 0.99, 1)
        )
        lines.append(
            f"Durations: least {least}, median {median}, 99th percentile {tail}, most {most}"
        )
        lines.append("--csv and --json give every step.")
    tuned = (result.step(p) for p, text in result.details.items() if "Xgemm" in text)
    if launches := [
        f"{step.id}:{step.detail.partition(';')[2]}" for step in islice(tuned, MOST_ROWS)
    ]:
        lines += ["CLBlast launches:", *bullets(launches), ""]
    for position, report in islice(result.training.items(), _SHOWN):
        lines += training_lines(result.columns.ids[position], report)
    if result.jobs:
        header = ["job", "duration", "alone", "slowdown", "its share of contended links"]
        lines += [*table(header, [_job_row(*job) for job in result.jobs.items()], "<>>><"), ""]
    if result.assumptions:
        lines += ["Assumed:", *bullets(result.assumptions), ""]
    lines.append(f"Makespan: {format_time(result.makespan)} ({counted(len(result), 'step')})")
    return "\n".join(lines)


def _job_row(id: str, job: "JobReport") -> list[str]:
    shares = ", ".join(f"{link} {share:.0%}" for link, share in job.contended.items())
    return [id, format_time(job.duration), format_time(job.alone), f"{job.slowdown:.3f}×", shares]


def _row(step: "Step") -> list[str]:
    where = f"{step.src} → {step.dst}" if step.dst else step.src or ""
    if step.detail and step.kind == "compute":
        where += f": {step.detail.partition(';')[0]}"
    elif step.detail:
        where = step.detail + (f", root {step.src}" if step.src else "")
    return [
        step.id,
        step.kind,
        where,
        "" if step.size is None else format_size(step.size),
        *map(format_time, (step.start, step.end, step.duration)),
        format_bandwidth(step.size / step.duration) if step.size and step.duration else "",
    ]
