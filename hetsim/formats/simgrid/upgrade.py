"""A SimGrid file rewritten, zones and clusters kept, in the words that SimGrid 4.1 insists on."""

import re
from pathlib import Path

from lxml import etree

from hetsim.errors import InputError, quoted
from hetsim.formats.simgrid.config import Config
from hetsim.formats.simgrid.grammar import modernise, root_routing
from hetsim.formats.simgrid.parts import LINK_FILES, TRACE_KINDS
from hetsim.formats.simgrid.writer import HEAD, RAW
from hetsim.formats.xml import Element
from hetsim.platform.platform import Platform
from hetsim.platform.profile import OF_HOSTS
from hetsim.units import BANDWIDTH, SPEED, TIME

_RATES = ("bandwidth", "bw", "bb_bw", "bw_in", "bw_out", "loopback_bw", "limiter_link")
_UNITS = {
    **dict.fromkeys(_RATES, (BANDWIDTH, "Bps", "([kMGTPE]|[KMGTPE]i)?[Bb]ps")),
    **dict.fromkeys(("latency", "lat", "bb_lat", "loopback_lat"), (TIME, "s", "[munp]?s")),
    "speed": (SPEED, "f", "[kMGTPE]?f"),
}
_KEYWORDS = ("sharing_policy", "bb_sharing_policy", "topology", "direction", "symmetrical")
_VARYING = ("speed_file", "state_file", "bandwidth_file", "latency_file", "state", "availability")
_ORDER = {
    "prop": -1,
    "host_link": 1,
    "route": 2,
    "zoneRoute": 2,
    "bypassRoute": 3,
    "bypassZoneRoute": 3,
}


def upgraded(root: Element, path: Path, platform: Platform, output: Path) -> dict[Path, str]:
    """The text of each file to write. `platform` is what the file at `path` loads as."""
    modernise(root, path)
    settings = Config(root, path).given
    if platform.model.name == "raw":
        settings = RAW | settings | {"network/model": RAW["network/model"]}
    etree.strip_elements(root, "config", "trace", "trace_connect")
    etree.strip_attributes(root, *_VARYING)
    for element in root.iter():
        _respell(element)
    if any(child.tag != "zone" for child in root):  # SimGrid crashes on some bare clusters.
        world = etree.Element("zone", id="hetsim-world", routing=root_routing(root))
        world.extend(list(root))
        root.append(world)
    for zone in root.iter("zone"):
        _drop_repeats(zone)
        zone[:] = sorted(zone, key=lambda child: _ORDER.get(child.tag, 0))
    if settings:
        root.insert(0, config := etree.Element("config"))
        for key, value in settings.items():
            etree.SubElement(config, "prop", id=key, value=value)
    texts = _profile_texts(root, platform, output)
    root.set("version", "4.1")
    etree.indent(root)
    return texts | {output: HEAD + etree.tostring(root, encoding="unicode") + "\n"}


def _respell(element: Element) -> None:
    element.text = None
    if element.tag == "link":
        element.set("latency", element.get("latency", "0s"))
    for name, text in ((str(name), str(text)) for name, text in element.items()):
        if name in _KEYWORDS:
            element.set(name, text.strip().upper().replace("FULLDUPLEX", "SPLITDUPLEX"))
        elif name in _UNITS and text:
            dimension, unit, strict = _UNITS[name]
            values = (
                part
                if re.fullmatch(rf"[\d.]+(e[-+]?\d+)?{strict}", part)
                else f"{dimension.parse(part)}{unit}"
                for part in (text.split(",") if name == "speed" else [text])
            )
            element.set(name, ",".join(values))


def _drop_repeats(zone: Element) -> None:
    """Loading has checked that routes declared twice agree."""
    first: dict[tuple[str | None, str | None], Element] = {}
    for route in list(zone.iterchildren("route", "zoneRoute")):
        out, back = (route.get("src"), route.get("dst")), (route.get("dst"), route.get("src"))
        if back in first or out == back:
            route.set("symmetrical", "NO")
        two_way = route.get("symmetrical") != "NO"
        if out in first:
            zone.remove(first[out] if two_way else route)
        if out not in first or two_way:
            first |= dict.fromkeys([out, back] if two_way else [out], route)


def _profile_texts(root: Element, platform: Platform, output: Path) -> dict[Path, str]:
    """Hosts' profiles go inline. SimGrid takes those of links only from files of their own."""
    words = {kind: word for word, kind in TRACE_KINDS.items()}
    attributes = {kind: attribute for attribute, kind in LINK_FILES.items()}
    links = {link.get("id"): link for link in root.iter("link")}
    texts: dict[Path, str] = {}
    for number, ((kind, target), profile) in enumerate(platform.profiles.items()):
        name = platform.profiled(kind, target)
        points = list(zip(profile.dates, profile.values, strict=True))
        if profile.initial is not None and profile.dates[0] > 0:
            if profile.period:
                cause = f"SimGrid cannot give {quoted(name)} a value before its periodic profile"
                raise InputError(cause, "Remove its `state` or `availability` attribute.")
            points.insert(0, (0.0, profile.initial))
        text = "".join(f"{date} {value}\n" for date, value in points)
        link = links.get(name, links.get(re.sub("_(UP|DOWN)$", "", name)))
        if kind in OF_HOSTS or link is None:
            trace, period = f"trace{number}", str(profile.period or -1)
            etree.SubElement(root, "trace", id=trace, periodicity=period).text = text
            etree.SubElement(root, "trace_connect", kind=words[kind], trace=trace, element=name)
        elif attributes[kind] not in link.attrib:
            path = output.with_name(f"{output.name}.profile{len(texts)}")
            texts[path] = (f"PERIODICITY {profile.period}\n" if profile.period else "") + text
            link.set(attributes[kind], path.name)
    return texts
