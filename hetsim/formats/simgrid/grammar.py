"""What a SimGrid platform file may contain. Older spellings become those of version 4.1."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from hetsim.errors import InputError, quoted, suggestion, unknown
from hetsim.formats.xml import Element, location


class Rule(NamedTuple):
    required: frozenset[str]
    allowed: frozenset[str]
    children: frozenset[str]


def _rule(required: str, optional: str = "", children: str = "") -> Rule:
    words = (required, f"{required} {optional}", children)
    return Rule(*(frozenset(text.split()) for text in words))


_PROFILES = "speed_file state_file"
_IN_ZONE = (
    "prop zone cluster peer host router cabinet link backbone host_link route zoneRoute "
    "bypassRoute bypassZoneRoute trace trace_connect"
)
RULES = {
    "platform": _rule("version", "", "config zone cluster cabinet peer trace trace_connect"),
    "config": _rule("", "id", "prop"),
    "prop": _rule("id value"),
    "zone": _rule("id routing", "", _IN_ZONE),
    "host": _rule(
        "id speed", f"core pstate coordinates availability state {_PROFILES}", "prop disk"
    ),
    "disk": _rule("read_bw write_bw", "id", "prop"),
    "router": _rule("id", "coordinates"),
    "link": _rule(
        "id bandwidth",
        "latency sharing_policy bandwidth_file latency_file state_file state",
        "prop",
    ),
    "link_ctn": _rule("id", "direction"),
    "route": _rule("src dst", "symmetrical", "link_ctn"),
    "zoneRoute": _rule("src dst gw_src gw_dst", "symmetrical", "link_ctn"),
    "bypassRoute": _rule("src dst", "", "link_ctn"),
    "bypassZoneRoute": _rule("src dst gw_src gw_dst", "", "link_ctn"),
    "cluster": _rule(
        "id prefix suffix radical speed bw lat",
        "core sharing_policy topology topo_parameters bb_bw bb_lat bb_sharing_policy router_id "
        f"limiter_link loopback_bw loopback_lat {_PROFILES}",
        "prop",
    ),
    "cabinet": _rule("id prefix suffix radical speed bw lat"),
    "host_link": _rule("id up down"),
    "backbone": _rule("id bandwidth latency"),
    "peer": _rule("id speed bw_in bw_out", f"coordinates lat {_PROFILES}"),
    "trace": _rule("id", "periodicity file"),
    "trace_connect": _rule("trace element", "kind"),
}
_OLD_TAGS = {"AS": "zone", "ASroute": "zoneRoute", "bypassASroute": "bypassZoneRoute"}
_OLD_ATTRIBUTES = {"power": "speed", "availability_file": "speed_file"}
_WITHOUT_EFFECT = frozenset(
    {"actor", "process", "random", "model_prop", "gpu"}
    | {"storage", "storage_type", "mount", "mstorage"}
)


def check_version(root: Element, path: Path) -> None:
    version = root.get("version", "0").strip()
    if version in ("0", "0.0", "1", "1.0", "2", "2.0") or root.tag == "platform_description":
        said = f"is version {version}" if "version" in root.attrib else "has no version"
        raise InputError(
            f"this SimGrid platform {said}, and hetsim reads versions 3 to 4.1",
            "Convert an old file with SimGrid's `simgrid_update_xml FILE`; "
            'on a new one, write <platform version="4.1">.',
            location(path, root),
        )
    if version not in ("3", "3.0", "4", "4.0", "4.1"):
        cause = f"unknown SimGrid platform version {quoted(version)}"
        raise InputError(cause, "hetsim reads versions 3 to 4.1.", location(path, root))


def modernise(element: Element, path: Path) -> None:
    """Check an element and all inside it, respelling it in place."""
    rule = RULES[element.tag]
    if not rule.required <= set(element.keys()) <= rule.allowed:
        try:
            _respell_attributes(element, rule)
        except InputError as error:
            raise error.at(location(path, element)) from None
    for child in list(element):
        tag = child.tag
        if tag in _OLD_TAGS:
            tag = child.tag = _OLD_TAGS[tag]
        if tag in rule.children:
            modernise(child, path)
        elif tag in _WITHOUT_EFFECT:
            element.remove(child)
        else:
            raise _misplaced(child, element).at(location(path, child))


def _respell_attributes(element: Element, rule: Rule) -> None:
    for name in map(str, element.keys()):
        if name in rule.allowed:
            continue
        new = _OLD_ATTRIBUTES.get(name, "")
        if new not in rule.allowed:
            raise unknown(f"<{element.tag}> attribute", name, sorted(rule.allowed))
        if new in element.attrib:
            raise InputError(f"<{element.tag}> has both {name} and {new}", f"Keep only {new}.")
        element.set(new, element.attrib.pop(name, ""))
    if missing := sorted(rule.required - set(element.keys())):
        raise InputError(f"<{element.tag}> has no {missing[0]} attribute", "Add it.")


def _misplaced(child: Element, parent: Element) -> InputError:
    if not isinstance(child.tag, str):
        return InputError("an entity is not defined", "Write its text in place.")
    if child.tag == "include":
        return InputError("<include> is not supported", "Paste the included file in its place.")
    if child.tag in RULES:
        homes = " or ".join(f"<{tag}>" for tag, rule in RULES.items() if child.tag in rule.children)
        remedy = f"Move it into {homes}." if homes else "Remove it."
        return InputError(f"<{child.tag}> cannot stand inside <{parent.tag}>", remedy)
    remedy = suggestion(child.tag, sorted(RULES[parent.tag].children)) or "Remove it."
    return InputError(f"unknown element {quoted(child.tag)} inside <{parent.tag}>", remedy)


def root_routing(root: Element) -> str:
    """Peers or cabinets directly under <platform> have no other zone to be a star in."""
    tags = {child.tag for child in root}
    return "Vivaldi" if "peer" in tags else "Cluster" if "cabinet" in tags else "Full"


def keyword(element: Element, attribute: str, choices: Collection[str]) -> str:
    """The choice that an attribute names, in any letter case. The first is the default."""
    text = element.get(attribute, "").strip()
    text = {"fullduplex": "splitduplex", "power": "speed"}.get(text.lower(), text)
    for choice in choices:
        if text.lower() in ("", choice.lower()):
            return choice
    if text.lower() == "wifi":
        raise InputError("Wi-Fi is not modelled", "Use a SHARED link of the rate you expect.")
    if text.lower() == "rulebased":
        raise InputError("RuleBased routing is not modelled", "Use Full or Floyd routing.")
    raise unknown(attribute, text, choices)


def whole_number(text: str, what: str, least: int = 0) -> int:
    digits = text.strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19 and int(digits) >= least):
        raise InputError(f"bad {what} {quoted(text)}", f"Give a whole number, {least} or more.")
    return int(digits)
