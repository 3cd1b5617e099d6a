"""From steps to the kernel's graph of activities."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from hetsim.arrays import Floats, Ints, floats, indices
from hetsim.collectives import choice
from hetsim.collectives.plan import Plan
from hetsim.errors import InputError, ItemError
from hetsim.scenario.steps import COMPUTE, TRANSFER, Call, Steps
from hetsim.simulation.resources import Footprints


class Activities(NamedTuple):
    footprint: Ints
    amount: Floats
    latency_factor: Floats
    at: Floats


class Submitted(NamedTuple):
    """Step i ends with activity `first + i`, and starts with activity `entry[i]`."""

    steps: Steps
    first: int
    entry: Ints
    details: dict[int, str]
    owners: list[Ints]
    """The step of each further activity."""

    def step_of(self, activity: int) -> int:
        return int(
            np.concatenate([np.arange(len(self.entry)), *self.owners])[activity - self.first]
        )


class GraphBuilder:
    """A collective is several activities, between one that starts it and the step's own."""

    def __init__(self, footprints: Footprints) -> None:
        self.footprints = footprints
        self.model = footprints.platform.model
        self._plans: dict[Call, tuple[Plan, int]] = {}

    def submit(self, steps: Steps) -> Submitted:
        columns, count = steps.columns, len(steps.columns)
        parts = [self._plain(steps)]
        entry = np.arange(count, dtype=np.int32)
        inner_before, inner_after, owners, details = [], [], [], {}
        users: dict[Call, list[int]] = defaultdict(list)
        for step, call in steps.calls.items():
            users[call].append(step)
        for call, own in users.items():
            if len(call.ranks) == 1:
                details |= dict.fromkeys(own, "1 rank")
                continue
            plan, first_footprint = self._plan(call, steps, own[0])
            details |= dict.fromkeys(own, f"{len(call.ranks):,} ranks, {plan.algorithm}")
            width, size = len(plan.streams), columns.amount[own][:, None]
            entry[own] = count + np.arange(len(own))
            nothing = np.zeros(len(own))
            parts.append(
                Activities(nothing + self.footprints.pause, nothing, nothing, columns.at[own])
            )
            members = count + len(own) + np.arange(len(own) * width)
            count += len(own) + len(members)
            fields = (
                first_footprint + np.arange(width),
                size * plan.work / self.model.bandwidth_factor(size * plan.message),
                self.model.latency_factor(size * plan.message),
                0.0,
            )
            parts.append(
                Activities(*(np.broadcast_to(f, (len(own), width)).ravel() for f in fields))
            )
            inner_before += [np.repeat(entry[own], width), members]
            inner_after += [members, np.repeat(own, width)]
            owners += [indices(own), inner_after[-1]]

        footprint, amount, latency_factor, at = (
            _joined(field) for field in zip(*parts, strict=True)
        )
        first = self.footprints.kernel.add_graph(
            indices(footprint),
            floats(amount),
            floats(latency_factor),
            floats(at),
            indices(_joined([steps.before, *inner_before])),
            indices(_joined([entry[steps.after] if users else steps.after, *inner_after])),
        )
        return Submitted(steps, first, entry + first, details, owners)

    def _plain(self, steps: Steps) -> Activities:
        columns = steps.columns
        footprint = np.full(len(columns), self.footprints.pause, np.int32)
        amount, latency_factor = np.zeros(len(columns)), np.zeros(len(columns))
        if (moving := columns.kind == TRANSFER).any():
            rows = slice(None) if moving.all() else moving
            try:
                footprint[rows] = self.footprints.of_transfers(columns.src[rows], columns.dst[rows])
            except ItemError as error:
                raise error.at(steps.locate(int(np.flatnonzero(moving)[error.item]))) from None
            size = columns.amount[rows]
            amount[rows] = size / self.model.bandwidth_factor(size)
            latency_factor[rows] = self.model.latency_factor(size)
        if (computing := columns.kind == COMPUTE).any():
            footprint[computing] = self.footprints.of_computations(columns.src[computing])
            amount[computing] = columns.amount[computing]
        return Activities(footprint, amount, latency_factor, columns.at)

    def _plan(self, call: Call, steps: Steps, step: int) -> tuple[Plan, int]:
        if call not in self._plans:
            try:
                plan = choice.plan(self.footprints.platform, call.op, indices(call.ranks))
            except InputError as error:
                if isinstance(error, ItemError):
                    error.remedy = f"The {call.op} needs it: choose other `ranks`. {error.remedy}"
                raise error.at(steps.locate(step)) from None
            self._plans[call] = plan, self.footprints.of_streams(plan.streams)
        return self._plans[call]


def _joined(parts: list[np.ndarray] | tuple[np.ndarray, ...]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
