"""Changes to a platform's links and hosts: from the start, or as timed events."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import translate
from functools import cache, cached_property
from typing import Annotated, Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import model_validator

from hetsim.arrays import Floats, Ints, indices
from hetsim.errors import InputError, quoted, suggestion
from hetsim.formats.document import Document
from hetsim.platform.platform import Platform
from hetsim.platform.profile import REROUTED, STALLED, Profile, Property
from hetsim.schema import AnyCase, Key, Model, Name, Names, Time, below, parsed, under, validate
from hetsim.units import BANDWIDTH, NUMBER, SPEED, TIME, Dimension, counted

_HOST_KINDS = ("gpu", "cpu", "host")
# What tells a node's NICs apart, or the parallel cables of a switch.
_PLACE_IN_BUNDLE = re.compile(r"(?<=:nic)\d+|(?:(?<=:up)|(?<=:down)|(?<=\.))\d+$")


class Amount(NamedTuple):
    value: float
    relative: bool
    text: str

    def of(self, present: Floats) -> Floats:
        return present * self.value if self.relative else np.full(len(present), self.value)


def _amount(dimension: Dimension, given: object) -> Amount:
    if (text := str(given).strip()).endswith("%"):
        return Amount(NUMBER.parse(text[:-1]) / 100, True, text)
    value = dimension.parse(given)
    if dimension is not TIME and 0 < value <= 100 and text[-1].isdigit():
        remedy = f"Write a percentage such as 50%, or a unit as in {dimension.examples}."
        raise InputError(f"the {dimension.name} {text} could be a factor or a rate", remedy)
    return Amount(value, False, text)


class Change(Model):
    id: Name | None = None
    link: Names = ()
    host: Names = ()
    kind: Annotated[Name, AnyCase] | None = None
    bandwidth: Annotated[Amount, parsed(lambda text: _amount(BANDWIDTH, text))] | None = None
    latency: Annotated[Amount, parsed(lambda text: _amount(TIME, text))] | None = None
    speed: Annotated[Amount, parsed(lambda text: _amount(SPEED, text))] | None = None

    @property
    def of_hosts(self) -> bool:
        return bool(self.host) or self.kind in _HOST_KINDS

    @property
    def amounts(self) -> dict[Property, Amount]:
        names: tuple[Property, ...] = "bandwidth", "latency", "speed"
        return {name: amount for name in names if (amount := getattr(self, name))}

    @model_validator(mode="after")
    def _fits_its_targets(self) -> Self:
        if not (self.link or self.host or self.kind) or (self.link and self.of_hosts):
            raise InputError("it must pick either links or hosts", "Give `link`, `host` or `kind`.")
        if not (self.amounts or getattr(self, "state", None)):
            remedy = "Give a bandwidth, a latency or a speed, or in `events` a state."
            raise InputError("it changes nothing", remedy)
        if any((name == "speed") != self.of_hosts for name in self.amounts):
            raise InputError(
                "hosts have a speed, and links a bandwidth and a latency", "Pick the other."
            )
        return self


class Event(Change):
    at: Time
    until: Time | None = None
    state: Annotated[Literal["down", "up"], AnyCase] | None = None
    traffic: Annotated[Literal["stall", "fail", "reroute"], AnyCase] | None = None
    onto: Names = ()

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.until is not None and self.until <= self.at:
            raise InputError("`until` is not later than `at`", "Give the time when it ends.")
        if self.traffic and self.state != "down":
            raise InputError("`traffic` says what a failure does", "Add `state: down`.")
        if (self.onto and self.traffic != "reroute") or (
            self.traffic == "reroute" and self.of_hosts
        ):
            raise InputError("spares need a link and `traffic: reroute`", "Give both, or neither.")
        return self


C = TypeVar("C", bound=Change)


def changed(platform: Platform, document: Document) -> Platform:
    """With the document's `changes` made, and its `events` as profiles."""
    editor = _Editor(platform)
    for key, change in _entries(Change, document, "changes"):
        with under(document.locate, key):
            editor.change(change)
    for key, event in _entries(Event, document, "events"):
        with under(document.locate, key):
            editor.schedule(event)
    return editor.platform()


def _entries(model: type[C], document: Document, name: str) -> Iterator[tuple[Key, C]]:
    with under(document.locate, (name,)):
        entries = listed(document.root.get(name))
    for place, entry in entries.items():
        yield (name, *place), validate(model, entry, below(document.locate, name, *place))


def listed(given: object) -> dict[Key, object]:
    """The entries of a list, of a mapping by their names, or a single one."""
    if given is None or isinstance(given, list):
        return {(position,): entry for position, entry in enumerate(given or ())}
    if not isinstance(given, Mapping):
        raise InputError("this is not a list", "Begin each entry with `- `.")
    if all(isinstance(entry, Mapping) for entry in given.values()):
        return {(name,): entry for name, entry in given.items()}
    return {(): given}


class _Span(NamedTuple):
    at: float
    until: float
    value: float


class _Editor:
    def __init__(self, platform: Platform) -> None:
        self.base = platform
        self.values: dict[Property, Floats] = {
            "bandwidth": platform.links.bandwidth.copy(),
            "latency": platform.links.latency.copy(),
            "speed": np.ones(len(platform.hosts)),  # As a share of the host's own.
        }
        self.spans: dict[tuple[Property, int], list[_Span]] = defaultdict(list)
        self.spares: dict[int, list[int]] = {}
        self.notes: dict[str, tuple[str, ...]] = {}

    @cached_property
    def _link_names(self) -> list[str]:
        return list(self.base.links.names())

    def _targets(self, change: Change) -> Ints:
        platform, what = self.base, "host" if change.of_hosts else "link"
        if change.of_hosts:
            gpus = set(platform.gpus)
            kinds = {"gpu": gpus, "cpu": {h for h in platform.hosts if gpus and "cpu" in h}}
            wanted = kinds.get(change.kind or "")
            chosen = np.array([wanted is None or host in wanted for host in platform.hosts])
        elif change.kind:
            chosen = platform.links.of_kind(change.kind)
        else:
            chosen = np.ones(len(platform.links), bool)
        if change.kind and not (chosen.any() and change.of_hosts == (change.kind in _HOST_KINDS)):
            known = sorted(platform.links.kinds(np.ones(len(platform.links), bool)))
            known += _HOST_KINDS if platform.gpus else ["host"]
            raise InputError(
                f"no {what} is of the kind {quoted(change.kind)}", suggestion(change.kind, known)
            )
        if not (patterns := change.host or change.link):
            return np.flatnonzero(chosen)
        names = platform.hosts if change.of_hosts else self._link_names
        found: set[int] = set()
        for pattern in patterns:
            # SimGrid names the two directions of a split-duplex link X_UP and X_DOWN.
            matches = re.compile(rf"{re.escape(pattern)}(_UP|_DOWN)?\Z|{translate(pattern)}").match
            if not (own := [i for i, name in enumerate(names) if matches(name) and chosen[i]]):
                raise InputError(
                    f"no {change.kind or what} matches {quoted(pattern)}",
                    f"Did you mean {quoted(pattern + '/*')}?"
                    if any(name.startswith(f"{pattern}/") for name in names)
                    else suggestion(pattern, names),
                )
            found.update(own)
        return indices(sorted(found))

    def _new_values(self, name: Property, amount: Amount, targets: Ints) -> Floats:
        self._check_unprofiled(name, targets)
        values = amount.of(self.values[name][targets])
        if name != "speed" or amount.relative:
            return values
        if not (self.base.speed[targets] > 0).all():
            raise InputError("the platform gives no speed for that host", "Give a percentage.")
        return values / self.base.speed[targets]

    def _check_unprofiled(self, name: Property, targets: Ints) -> None:
        for target in targets.tolist() if self.base.profiles else ():
            if (name, target) in self.base.profiles:
                cause = (
                    f"the {name} of {quoted(self.base.profiled(name, target))} follows a profile"
                )
                raise InputError(cause, "Change that profile in the platform's file.")

    def change(self, change: Change) -> None:
        targets = self._targets(change)
        for name, amount in change.amounts.items():
            if not amount.value and name != "latency":
                raise InputError(f"the {name} is zero", "Use an event with `state: down`.")
            self.values[name][targets] = self._new_values(name, amount, targets)
            picked = counted(len(targets), "host" if change.of_hosts else "link")
            selector = ", ".join(filter(None, [change.kind, *change.host, *change.link]))
            self.notes[f"The {name} of {picked} ({selector}) is changed to {amount.text}."] = ()

    def schedule(self, event: Event) -> None:
        targets = self._targets(event)
        values = {name: self._new_values(name, a, targets) for name, a in event.amounts.items()}
        if event.state:
            state: Property = "host state" if event.of_hosts else "link state"
            self._check_unprofiled(state, targets)
            down = {"fail": 0.0, "reroute": REROUTED}.get(event.traffic or "", STALLED)
            values[state] = np.full(len(targets), 1.0 if event.state == "up" else down)
        if event.traffic == "reroute":
            onto = (
                self._targets(Change.model_construct(link=event.onto)).tolist()
                if event.onto
                else None
            )
            self.spares |= {link: self._spares(link, onto) for link in targets.tolist()}
        for name, column in values.items():
            for target, value in zip(targets.tolist(), column.tolist(), strict=True):
                span = _Span(event.at, event.until or math.inf, value)
                self.spans[name, target].append(span)

    @cached_property
    def _bundles(self) -> dict[str, list[int]]:
        bundles = defaultdict(list)
        for link in np.flatnonzero(self.base.links.of_kind("nic", "leaf", "pod", "group")).tolist():
            bundles[_PLACE_IN_BUNDLE.sub("", self._link_names[link])].append(link)
        return bundles

    def _spares(self, link: int, onto: list[int] | None) -> list[int]:
        names = self._link_names
        bundle = onto or self._bundles.get(_PLACE_IN_BUNDLE.sub("", names[link]), [])
        backwards = {"_UP": "_DOWN", "OWN": "_UP"}.get(names[link][-3:], ())
        spares = [
            other for other in bundle if other != link and not names[other].endswith(backwards)
        ]
        if not spares:
            raise InputError(f"the link {quoted(names[link])} has no spare", "Name some as `onto`.")
        if self.base.links.fatpipe[[link, *spares]].any():
            raise InputError("traffic cannot be rerouted from or onto a fat pipe", "Let it stall.")
        return spares

    def platform(self) -> Platform:
        base, values, profile = self.base, self.values, cache(_profile)
        profiles = dict(base.profiles)
        for host in np.flatnonzero(values["speed"] != 1).tolist():
            self.spans.setdefault(("speed", host), [])
        for (name, target), spans in self.spans.items():
            usual = float(values[name][target]) if name in values else 1.0
            profiles[name, target] = profile(usual, tuple(spans))
        links = base.links.with_rates(values["bandwidth"], values["latency"])
        return replace(
            base,
            links=links,
            profiles=profiles,
            spares=self.spares,
            assumptions=base.assumptions | self.notes,
        )


def _profile(usual: float, spans: tuple[_Span, ...]) -> Profile:
    """Of the events that have begun and not ended, the one that began last holds."""
    waiting = sorted(spans, key=lambda span: span.at)[::-1]
    dates = sorted({0.0, *(time for span in spans for time in span[:2])} - {math.inf})
    begun: list[_Span] = []
    values = []
    for date in dates:
        while waiting and waiting[-1].at <= date:
            begun.append(waiting.pop())
        while begun and begun[-1].until <= date:
            begun.pop()
        values.append(begun[-1].value if begun else usual)
    return Profile(tuple(dates), tuple(values))
