"""The named things of a platform file, as they are read: points, links and their profiles."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hetsim.errors import InputError, quoted, unknown
from hetsim.formats.simgrid.grammar import keyword, whole_number
from hetsim.formats.simgrid.profiles import find_profile, parse_profile, read_profile
from hetsim.formats.xml import Element, location
from hetsim.platform.links import Link, Links
from hetsim.platform.platform import Host
from hetsim.platform.profile import Profile, Property
from hetsim.units import BANDWIDTH, NUMBER, SPEED, TIME

TRACE_KINDS: dict[str, Property] = {
    "HOST_AVAIL": "host state",
    "SPEED": "speed",
    "LINK_AVAIL": "link state",
    "BANDWIDTH": "bandwidth",
    "LATENCY": "latency",
}
_HOST_FILES: dict[str, Property] = {"speed_file": "speed", "state_file": "host state"}
LINK_FILES: dict[str, Property] = {
    "bandwidth_file": "bandwidth",
    "latency_file": "latency",
    "state_file": "link state",
}


class Parts:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.point: dict[str, int] = {}  # Zones, hosts and routers share one namespace.
        self.parent = [0]
        self.zone_points = {0}
        self.hosts: list[str] = []
        self.host_kinds: list[Host] = []
        self.host_kind: list[int] = []
        self.host_of_point: dict[int, int] = {}
        self.links = Links()
        self.profiles: dict[tuple[Property, int], Profile] = {}
        self.files = [path]
        self._profile_named: dict[str, Profile] = {}
        self._link: dict[str, int] = {}
        self._named_blocks = 0

    def add_points(self, names: Sequence[str], zone: int) -> range:
        points = range(len(self.parent), len(self.parent) + len(names))
        for name, point in zip(names, points, strict=True):
            if self.point.setdefault(name, point) != point:
                cause = f"{quoted(name)} is declared twice"
                raise InputError(cause, "Give each zone, host and router its own name.")
        self.parent += [zone] * len(names)
        return points

    def add_hosts(self, element: Element, names: Sequence[str], zone: int) -> range:
        """Add hosts that take their speed, cores, properties and profiles from `element`."""
        speeds = [SPEED.parse(speed) for speed in element.get("speed", "").split(",")]
        pstate = whole_number(element.get("pstate", "0"), "pstate")
        if pstate >= len(speeds):
            cause = f"pstate {pstate} does not exist: speed lists {len(speeds)}"
            raise InputError(cause, "Pstates count from 0.")
        cores = whole_number(element.get("core", "1"), "core count", 1)
        props = reversed(element.findall("prop"))  # Of two with one id, the first wins.
        properties = {prop.get("id", ""): prop.get("value", "") for prop in props}
        self.host_kinds.append(Host(element.get("id", ""), speeds[pstate], cores, properties))

        points = self.add_points(names, zone)
        hosts = range(len(self.hosts), len(self.hosts) + len(names))
        self.hosts += names
        self.host_kind += [len(self.host_kinds) - 1] * len(names)
        self.host_of_point.update(zip(points, hosts, strict=True))
        self._read_profiles(element, _HOST_FILES, hosts)
        return points

    def add_link(self, element: Element) -> None:
        policy = keyword(element, "sharing_policy", ("SHARED", "SPLITDUPLEX", "FATPIPE"))
        bandwidth = BANDWIDTH.positive(element.get("bandwidth"))
        latency = TIME.parse(element.get("latency", 0))
        first = len(self.links)
        for half in ("_UP", "_DOWN") if policy == "SPLITDUPLEX" else ("",):
            name = element.get("id", "") + half
            self.add_named_link(Link(name, bandwidth, latency, policy == "FATPIPE"))
        self._read_profiles(element, LINK_FILES, range(first, len(self.links)))

    def add_named_link(self, link: Link) -> int:
        if link.name in self._link:
            raise InputError(f"the link {quoted(link.name)} is declared twice", "Rename one.")
        self._link[link.name] = self.links.add(link)
        return self._link[link.name]

    def find_point(self, name: str) -> int:
        if name not in self.point:
            raise unknown("host, router or zone", name, self.point)
        return self.point[name]

    def find_link(self, name: str) -> int:
        index = self._look_up(name)
        if index is not None:
            return index
        if self._look_up(name + "_UP") is not None:
            cause = f"the link {quoted(name)} is split-duplex"
            raise InputError(cause, 'Give it direction="UP" or direction="DOWN".')
        whole, _, half = name.rpartition("_")
        if half in ("UP", "DOWN") and whole in self._link:
            cause = f"the link {quoted(whole)} has no direction"
            raise InputError(cause, "Remove the direction, or make the link SPLITDUPLEX.")
        raise unknown("link", name, self._link)

    def _look_up(self, name: str) -> int | None:
        if name not in self._link and self._named_blocks < len(self.links.blocks):
            # Few files name a link that a cluster made, so those are indexed only on demand.
            self._link = {n: i for i, n in enumerate(self.links.names())} | self._link
            self._named_blocks = len(self.links.blocks)
        return self._link.get(name)

    def _read_profiles(self, element: Element, kinds: dict[str, Property], targets: range) -> None:
        for attribute, kind in kinds.items():
            if name := element.get(attribute):
                for target in targets:
                    self._attach(kind, target, self._profile_file(name, element, target))
        if keyword(element, "state", ("ON", "OFF")) == "OFF":
            self._start_at(kinds["state_file"], targets, 0.0)
        if (share := NUMBER.parse(element.get("availability", 1))) != 1:
            self._start_at("speed", targets, share)

    def _profile_file(self, name: str, element: Element, host: int) -> Profile:
        if element.tag == "cluster":
            words = {key: element.get(key, "") for key in ("id", "prefix", "suffix")}
            radical = self.hosts[host].removeprefix(words["prefix"]).removesuffix(words["suffix"])
            for key, word in (words | {"radical": radical}).items():
                name = name.replace(f"${{{key}}}", word)
        if name not in self._profile_named:
            self.files.append(find_profile(name, self.path))
            self._profile_named[name] = read_profile(self.files[-1])
        return self._profile_named[name]

    def _start_at(self, kind: Property, targets: range, value: float) -> None:
        """Version 3 can give the value that holds until a profile's first date."""
        for target in targets:
            old = self.profiles.get((kind, target), Profile((0.0,), (value,)))
            self.profiles[kind, target] = replace(old, initial=value)

    def _attach(self, kind: Property, target: int, profile: Profile) -> None:
        if min(profile.values) < 0:
            if not kind.endswith("state"):
                raise InputError(f"the {kind} profile has a negative value", "Give zero or more.")
            profile = replace(profile, values=tuple(max(value, 0.0) for value in profile.values))
        old = self.profiles.get((kind, target))
        if old and old.initial is None:
            raise InputError(f"its {kind} already has a profile", "Keep one of them.")
        self.profiles[kind, target] = replace(profile, initial=old.initial) if old else profile

    def read_trace(self, element: Element) -> Profile:
        text = element.get("periodicity", "0").strip()
        period = 0.0 if text.startswith("-") else TIME.parse(text)
        if name := element.get("file"):
            path = find_profile(name, self.path)
            self.files.append(path)
            return read_profile(path, period)
        return parse_profile(element.text or "", location(self.path, element), period)

    def connect(self, element: Element, traces: dict[str, Profile]) -> None:
        name, target = element.get("trace", ""), element.get("element", "")
        if name not in traces:
            raise unknown("trace", name, traces)
        kind = TRACE_KINDS[keyword(element, "kind", TRACE_KINDS)]
        if kind in _HOST_FILES.values():
            if self.point.get(target) not in self.host_of_point:
                raise unknown("host", target, self.hosts)
            targets = [self.host_of_point[self.point[target]]]
        elif self._look_up(target) is None and self._look_up(target + "_UP") is not None:
            targets = [self.find_link(target + half) for half in ("_UP", "_DOWN")]
        else:
            targets = [self.find_link(target)]
        for index in targets:
            self._attach(kind, index, traces[name])
