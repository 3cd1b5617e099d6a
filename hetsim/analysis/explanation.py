"""Why one step took as long as it did."""

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hetsim.analysis.chains import Chain, Parts, ranked
from hetsim.analysis.record import Term
from hetsim.arrays import NONE, Flags, Floats, Ints, groups, offsets_of, spans, totals
from hetsim.scenario.steps import COMPUTE, FLOWS, JOB, TRAINING, TRANSFER

if TYPE_CHECKING:
    from hetsim.result import Result, Step

MOST = 8
"""Of each list. The shortest holds are summed as one."""
_ON_THE_LINKS = "time on the links, alone"


class Hop(NamedTuple):
    """A link, or for a step that uses many, all its links of one role."""

    link: str
    count: int  # type: ignore[assignment]
    bandwidth: float
    latency: float
    bytes: float
    """What the step put on it, with the model's overheads."""


class Hold(NamedTuple):
    """What set the step's rate, and for how long."""

    name: str
    kind: str
    """link, outage, window, processor or others."""
    seconds: float
    shared_with: dict[str, float]
    """The steps that were on it longest in that time, with their seconds."""
    sharers: int


@dataclass(frozen=True, repr=False)
class Explanation:
    """`parts` add up to the step's duration, and `holds` to its moving and computing.

    A step of several activities is explained along its own critical path.
    """

    step: "Step"
    after: str | None
    """The step whose end let it start."""
    critical: float
    """Its seconds on the run's critical path."""
    parts: Parts
    waited_for: dict[str, float]
    kinds: dict[str, float]
    """In a table, a job or a training step, the seconds of each kind of work."""
    route: list[Hop]
    holds: list[Hold]
    terms: list[Term]

    def __repr__(self) -> str:
        from hetsim.reports.explaining import explanation_text

        return explanation_text(self)

    def to_dict(self) -> dict[str, Any]:
        step = self.step
        facts = {**step._asdict(), "duration": step.duration, **vars(self)}
        facts |= {"training": step.training and step.training._asdict()}
        facts |= {"parts": self.parts._asdict()}
        facts |= {key: [one._asdict() for one in facts[key]] for key in ("route", "holds", "terms")}
        return {key: value for key, value in facts.items() if key != "step"}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)


def explain(result: "Result", position: int) -> Explanation:
    return _Explainer(result, position).explanation()


class _Explainer:
    def __init__(self, result: "Result", position: int) -> None:
        self.result, self.record, self.position = result, result.record, position
        self.all, lineage = self.record.activities, self.record.lineage
        self.kind, self.exit = int(result.columns.kind[position]), int(lineage.exit[position])
        self.member = np.zeros(len(result) + 1, bool)  # The last stands for NONE.
        self.member[position] = True
        for _ in range({FLOWS: 1, JOB: 2}.get(self.kind, 0)):
            self.member[:-1] |= self.member[lineage.parent]
        self.chain = Chain(result, self.exit, float(result.start[position]))
        self.own: Flags = self.member[self.chain.step]

    def explanation(self) -> Explanation:
        chain, path = self.chain, self.result.critical_path
        parts = Parts(*chain.split(self.own).sum(axis=1).tolist())
        critical = float((path.chain.end - path.chain.released)[self.member[path.chain.step]].sum())
        others = ~self.own & (chain.step != NONE)
        return Explanation(
            self.result.step(self.position),
            self._after(),
            critical,
            parts,
            self._longest(chain.step[others], (chain.end - chain.begin)[others])[0],
            chain.by_role(self.own) if self.kind in (FLOWS, JOB, TRAINING) else {},
            self._route(),
            self._holds(),
            [term for term in self._terms(parts) if math.isfinite(term.value)],
        )

    def _after(self) -> str | None:
        all, activity = self.all, int(self.chain.activity[0])
        for _ in range(1000 * bool(self.own[0])):
            activity = int(all.cause[activity])
            if not self.member[step := all.step[activity]]:
                return None if step == NONE else self.result.columns.ids[step]
        return None

    def _longest(self, step: Ints, seconds: Floats) -> tuple[dict[str, float], int]:
        """The steps with the most seconds, and how many have any."""
        steps, which = np.unique(step, return_inverse=True)
        total = totals(which, seconds)
        ids, count = self.result.columns.ids, int(np.count_nonzero(total))
        return {ids[steps[i]]: float(total[i]) for i in ranked(total)[: min(count, MOST)]}, count

    def _route(self) -> list[Hop]:
        all, demands, links = self.all, self.record.demands, self.record.links
        own = [self.exit] if self.kind == TRANSFER else np.flatnonzero(self.member[all.step])
        work = np.bincount(all.footprint[own], all.amount[own])
        active = np.flatnonzero(work)
        lengths = demands.links.offsets[active + 1] - demands.links.offsets[active]
        uses = spans(demands.links.offsets[active], offsets_of(lengths))
        used, which = np.unique(demands.links.values[uses], return_inverse=True)
        carried = np.bincount(which, np.repeat(work[active], lengths) * demands.load[uses])

        def hop(link: int, bytes: float, count: int = 1) -> Hop:
            one = links[link]
            return Hop(
                one.role if count > 1 else one.name, count, one.bandwidth, one.latency, bytes
            )

        if self.kind == TRANSFER:
            route = demands.route[all.footprint[self.exit]].tolist()
            return [hop(link, float(all.amount[self.exit])) for link in route]
        loads = self.record.loads
        known = np.isin(used, loads.link)
        used, carried = used[known], carried[known]
        role = loads.role[np.searchsorted(loads.link, used)] if len(used) > MOST else used
        hops = [hop(int(used[i[0]]), float(carried[i].sum()), len(i)) for _, i in groups(role)]
        return sorted(hops, key=lambda one: -one.bytes / one.count / (one.bandwidth or 1))[
            : 2 * MOST
        ]

    def _holds(self) -> list[Hold]:
        chain, pieces = self.chain, self.chain.pieces
        own = np.flatnonzero(self.own[pieces.place])
        computes = chain.computes[pieces.place[own]]
        # Links by their number; then a bound, or a processor.
        key = 2 * (pieces.holder[own].astype(int) - computes) + pieces.stopped[own]
        found = [own[rows] for _, rows in groups(key)]
        seconds = np.array([(pieces.end[rows] - pieces.start[rows]).sum() for rows in found])
        order = ranked(seconds).tolist()
        holds = [self._hold(found[i], float(seconds[i])) for i in order[:MOST]]
        if rest := order[MOST:]:
            holds.append(
                Hold(f"{len(rest):,} other links", "others", float(seconds[rest].sum()), {}, 0)
            )
        return holds

    def _hold(self, rows: Ints, seconds: float) -> Hold:
        chain, pieces, all = self.chain, self.chain.pieces, self.all
        link, stopped = int(pieces.holder[rows[0]]), pieces.stopped[rows[0]]
        if link != NONE:
            name, kind = self.record.links[link].name, "link"
            demands, spells = self.record.demands, self.record.spells
            uses = np.flatnonzero(demands.links.values == link)
            users = np.zeros(len(demands.weight), bool)
            users[np.searchsorted(demands.links.offsets, uses, "right") - 1] = True
            users[spells.footprint[spells.holder == link]] = True  # Rerouted onto it.
            there = np.flatnonzero(users[all.footprint])
        elif chain.computes[pieces.place[rows[0]]] and self.kind == COMPUTE:
            columns = self.result.columns
            name, kind = self.result.hosts[columns.src[self.position]], "processor"
            beside = (columns.kind == COMPUTE) & (columns.src == columns.src[self.position])
            there = self.record.lineage.exit[beside]
        elif chain.computes[pieces.place[rows[0]]]:
            return Hold("processors", "outage" if stopped else "processor", seconds, {}, 0)
        else:
            return (
                Hold("a host", "outage", seconds, {}, 0)
                if stopped
                else Hold("TCP window", "window", seconds, {}, 0)
            )
        there = there[~self.member[all.step[there]] & (all.step[there] != NONE)]
        # How much of the time in these pieces has passed, at any time.
        times = np.stack([pieces.start[rows], pieces.end[rows]], axis=1).ravel()
        passed = np.repeat(np.append(0, np.cumsum(times[1::2] - times[::2])), 2)[1:-1]
        overlap = np.interp(all.end[there], times, passed) - np.interp(
            all.moving[there], times, passed
        )
        met = overlap > 1e-9 * seconds
        # A collective's channels are there together, and count once.
        shared, count = self._longest(
            *_apart(all.step[there[met]], all.moving[there[met]], overlap[met])
        )
        shared = {id: min(time, seconds) for id, time in shared.items()}
        return Hold(name, "outage" if stopped else kind, seconds, shared, count)

    def _terms(self, parts: Parts) -> list[Term]:
        size = float(self.result.columns.amount[self.position])
        if self.kind == COMPUTE:
            return _alone("time on a core of its own", size, parts.computing)
        if self.kind == TRANSFER:
            return self._transfer_terms(size, parts.moving)
        if (plan := self.record.lineage.plan[self.position]) == NONE:
            return []
        terms: list[Term] = []
        for term in self.record.plans[plan]:
            per_byte = term.unit == "s/B"
            terms += _alone(_ON_THE_LINKS, size * term.value, parts.moving) if per_byte else [term]
        return terms

    def _transfer_terms(self, size: float, moving: float) -> list[Term]:
        all = self.all
        demands, footprint = self.record.demands, all.footprint[self.exit]
        amount, bound = float(all.amount[self.exit]), float(demands.bound[footprint])
        load = demands.load[demands.links.offsets[footprint] : demands.links.offsets[footprint + 1]]
        widths = np.array(
            [self.record.links[i].bandwidth for i in demands.links[footprint].tolist()]
        )
        narrowest = float((widths / load).min(initial=math.inf))
        alone_time = amount / min(narrowest, bound) if min(narrowest, bound) else math.inf
        route = set(demands.route[footprint].tolist())
        back = [c - (link in route) for link, c in zip(demands.links[footprint], load, strict=True)]
        cross = min((c for c in back if 0 < c < 1), default=math.nan)
        return [
            Term("route's latency", float(demands.latency[footprint]), "s"),
            Term("× latency factor", float(all.latency_factor[self.exit])),
            Term("size", size, "B"),
            Term("÷ bandwidth factor", size / amount if amount else math.nan),
            Term("narrowest link", narrowest, "B/s"),
            Term("bound by TCP window or fat pipe", bound, "B/s"),
            Term("load on the way back", round(float(cross), 12)),
            Term("weight in sharing", float(demands.weight[footprint])),
            *_alone(_ON_THE_LINKS, alone_time, moving),
        ]


def _alone(name: str, least: float, time: float) -> list[Term]:
    lost = 0.0 if math.isclose(time, least, rel_tol=1e-6) else time - least
    return [Term(name, least, "s"), Term("lost to sharing and events", lost, "s")]


def _apart(step: Ints, start: Floats, seconds: Floats) -> tuple[Ints, Floats]:
    """Of a step's activities that start together, only the longest."""
    order = np.lexsort((-seconds, start, step))
    first = (np.diff(step[order], prepend=NONE) != 0) | (np.diff(start[order], prepend=-1) != 0)
    return step[order[first]], seconds[order[first]]
