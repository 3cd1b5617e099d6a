"""When each step started and ended."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from hetsim.arrays import NONE, Floats
from hetsim.errors import quoted, suggestion
from hetsim.platform.platform import Platform
from hetsim.scenario.steps import KINDS, SIZELESS, Columns, Row

if TYPE_CHECKING:
    import pyarrow as pa

    from hetsim.training.report import TrainingReport


class Step(NamedTuple):
    """A finished step. A computation's host, and a collective's root, is its `src`."""

    id: str
    kind: str
    src: str | None
    dst: str | None
    size: float | None
    start: float
    end: float
    detail: str = ""
    training: "TrainingReport | None" = None

    @property
    def duration(self) -> float:
        return self.end - self.start


def step_of(
    id: str,
    row: Row,
    hosts: Sequence[str],
    start: float,
    end: float,
    detail: str,
    training: "TrainingReport | None" = None,
) -> Step:
    src, dst = (None if host == NONE else hosts[host] for host in (row.src, row.dst))
    size = None if row.kind in SIZELESS else row.amount
    return Step(id, KINDS[row.kind], src, dst, size, float(start), float(end), detail, training)


class JobReport(NamedTuple):
    duration: float
    alone: float
    """Its duration with nothing else on the platform."""
    slowdown: float
    contended: dict[str, float]
    """If it is slower: the busiest links that others use too, with its share of their bytes."""


class Result:
    """Steps in the scenario's order. `result["id"]` is one of them; times are in seconds."""

    def __init__(
        self,
        name: str,
        platform: Platform,
        columns: Columns,
        start: Floats,
        end: Floats,
        details: Mapping[int, str],
        ranks: Mapping[int, Sequence[int]],
        assumptions: list[str],
        training: Mapping[int, "TrainingReport"],
    ) -> None:
        self.name = name
        self.platform, self.model = platform.name, str(platform.model)
        self.hosts, self.assumptions = platform.hosts, assumptions
        self.columns, self.start, self.end = columns, start, end
        self.details, self.ranks, self.training = details, ranks, training
        self.jobs: dict[str, JobReport] = {}
        self.makespan = float(end.max(initial=0.0))

    def __repr__(self) -> str:
        return f"<Result of {self.name}: {len(self)} steps, makespan {self.makespan:.6g} s>"

    def __str__(self) -> str:
        from hetsim.reports.summary import summary

        return summary(self)

    def __len__(self) -> int:
        return len(self.end)

    def __contains__(self, id: object) -> bool:
        return id in self._position

    def __getitem__(self, id: str) -> Step:
        if id not in self._position:
            raise KeyError(f"no step {quoted(id)}. {suggestion(str(id), self._position)}")
        return self.step(self._position[id], id)

    def __iter__(self) -> Iterator[Step]:
        return (self.step(position, id) for position, id in enumerate(self.columns.ids))

    @cached_property
    def _position(self) -> dict[str, int]:
        return {id: position for position, id in enumerate(self.columns.ids)}

    def step(self, position: int, id: str | None = None) -> Step:
        id = self.columns.ids[position] if id is None else id
        times = self.start[position], self.end[position]
        return step_of(
            id,
            self.columns.row(position),
            self.hosts,
            *times,
            self.details.get(position, ""),
            self.training.get(position),
        )

    def to_arrow(self) -> "pa.Table":
        """The columns id, kind, src, dst, size, start and end, for pandas or Polars."""
        from hetsim.reports.tables import arrow_table

        return arrow_table(self)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        from hetsim.reports.tables import write_csv

        write_csv(self, path)

    def to_json(self) -> str:
        from hetsim.reports.json_text import json_pieces

        return "".join(json_pieces(self))

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the timeline as PNG, SVG or PDF."""
        from hetsim.reports.timeline import draw

        draw(self, path)
