"""A platform as a graph, with a run's loads on its links."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, product

import numpy as np

from hetsim.analysis import junctions
from hetsim.analysis.diagram import Diagram, Edge, Vertex, in_a_circle, in_rows
from hetsim.analysis.record import Loads
from hetsim.analysis.usage import utilisation
from hetsim.arrays import NONE, Floats, Ints, Ragged, groups, indices, ranked
from hetsim.platform.links import role_of
from hetsim.platform.platform import Platform
from hetsim.reports.text import shortened
from hetsim.traffic.streams import Streams
from hetsim.units import counted, format_bandwidth, format_share

_MOST_HOSTS, _MOST_CABLES, _MOST_BOXES = 32, 160, 48
_BELOW = {"nvswitch": -1, "fabric": -2, "spine": -3, "other groups": -3, "core": -4}


def diagram_of(platform: Platform, loads: Loads, streams: Sequence[Streams]) -> Diagram:
    used = np.zeros(len(platform.links))
    used[loads.link] = utilisation(loads)
    if platform.gpus:
        return _machine(platform, used)
    active = np.unique(np.concatenate([[], *(np.ravel(one.ends) for one in streams if one.ends)]))
    everyone = np.arange(len(platform.hosts))
    for hosts, infer in product((everyone, active), (junctions.of_cables, junctions.of_devices)):
        if 1 < len(hosts) <= _MOST_HOSTS and (hosts is active or infer is junctions.of_cables):
            graph = infer(junctions.routes_among(platform, indices(hosts)))
            if graph and 0 < len(graph.cables) <= _MOST_CABLES and len(graph.hubs) <= _MOST_BOXES:
                return _network(platform, graph, used)
    return _routes(platform, loads, streams, used)


def _note(platform: Platform, links: Sequence[int], used: Floats) -> str:
    named = ((platform.links[link], used[link]) for link in dict.fromkeys(links))
    return "\n".join(
        f"{one.name}: {format_share(u)} of {format_bandwidth(one.bandwidth)}" for one, u in named
    )


def _machine(platform: Platform, used: Floats) -> Diagram:
    """Each kind of node once. A link stands for the busiest of its copies."""
    blocks = platform.links.blocks
    nodes = [block for block in blocks if any(link.kind == "memory" for link in block.pattern)]
    busiest: dict[tuple[str, str, str], int] = {}
    parent: dict[str, str] = {}
    for block in blocks:
        own = block.of(used)
        prefix = (
            f"{chr(65 + nodes.index(block) % 26)} " if len(nodes) > 1 and block in nodes else ""
        )
        for place, link in enumerate(block.pattern):
            if link.ends and (
                link.kind != "nic" or block.repeats > 1 or len(blocks) > 1 or own[:, place].any()
            ):
                a, b = (
                    end if end in _BELOW and end != "nvswitch" else prefix + end
                    for end in link.ends
                )
                one = block.first + int(own[:, place].argmax()) * len(block.pattern) + place
                other = busiest.setdefault((link.kind, a, b), one)
                busiest[link.kind, a, b] = one if used[one] > used[other] else other
                if link.kind in ("pcie", "package") and "cpu" not in a:
                    parent.setdefault(a, b)

    level = dict.fromkeys((end for _, *ends in busiest for end in ends), 0)
    for name in reversed(parent):
        level[parent[name]] = max(level[parent[name]], level[name] + 1)
    top, vertices = max(level.values(), default=0), []
    for name, height in level.items():
        kind = next((kind for kind in ("gpu", "cpu", "nic") if kind in name), "switch")
        if (below := _BELOW.get(name) or _BELOW.get(name[2:])) is not None:
            kind, height = "bus" if below > -3 else "switch", below
        vertices.append(Vertex(name, kind, top if kind == "cpu" else height))
    number, edges = {name: i for i, name in enumerate(level)}, {}
    for (kind, a, b), there in busiest.items():
        if (kind, b, a) not in edges:
            back = busiest.get((kind, b, a))
            note = _note(platform, [there] if back is None else [there, back], used)
            loads = float(used[there]), None if back is None else float(used[back])
            edges[kind, a, b] = Edge(number[a], number[b], *loads, note=note)
    firsts = [platform.links[block.first].name.partition("/")[0] for block in nodes]
    key = [
        f"{chr(65 + i % 26)}: {block.repeats:,} from {firsts[i]} on"
        for i, block in enumerate(nodes)
    ]
    caption = f"One node stands for all {nodes[0].repeats:,}." * (nodes[0].repeats > 1)
    if len(nodes) > 1:
        caption = shortened(f"One node stands for each group ({'; '.join(key)}).", 160)
    caption += "\nEach link is the busiest of its copies." * bool(caption)
    return in_rows(vertices, list(edges.values()), caption, 0.7)


def _network(platform: Platform, graph: junctions.Graph, used: Floats) -> Diagram:
    """Hosts in a row, and junctions above them by their distance."""
    neighbours = defaultdict(list)
    for cable in graph.cables:
        neighbours[cable.a].append(cable.b)
        neighbours[cable.b].append(cable.a)
    order = sorted(place for place in neighbours if isinstance(place, int))
    level = _levels(order, neighbours)
    places, vertices = list(level), []
    for place in places:
        if isinstance(place, int):
            vertices.append(
                Vertex(_short(platform.hosts[place]), "host", note=platform.hosts[place])
            )
        elif isinstance(place, str):
            links = graph.hubs[place]
            loads, note = (float(used[links].max()),), _note(platform, links, used)
            label = f"{_short(place)}: {format_share(loads[0])}"
            vertices.append(Vertex(label, "link", level[place], loads, note))
        else:
            below = [other for other in neighbours[place] if level[other] < level[place]]
            alone = len(below) > 2 and all(len(neighbours[other]) == 1 for other in below)
            vertices.append(Vertex("switch", "bus" if alone else "switch", level[place]))
    number = {place: i for i, place in enumerate(places)}
    edges = [
        Edge(
            number[a],
            number[b],
            None if there is None else float(used[there]),
            None if back is None else float(used[back]),
            directed=there != back,
            note=_note(platform, [link for link in (there, back) if link is not None], used),
        )
        for a, b, there, back in graph.cables
    ]
    caption = "The graph is inferred from the routes." * (len(places) > len(order))
    caption += "\nA box shows the busiest of its links." * bool(graph.hubs)
    if used.any():
        top = platform.links[int(ranked(used)[0])].name
        caption += f"\nBusiest: {_short(top)}, {format_share(used.max())}."
    if len(places) == len(order) > 2:
        return in_a_circle(vertices, edges, caption)
    return in_rows(vertices, edges, caption, 0.45 if graph.hubs else 0.8)


def _levels(
    hosts: list[int], neighbours: dict[junctions.Place, list[junctions.Place]]
) -> dict[junctions.Place, int]:
    """In a tree a junction stands above all its neighbours but one; otherwise above the first."""
    level: dict[junctions.Place, int] = dict.fromkeys(hosts, 0)
    for height in range(1, len(neighbours)):
        open_ends = {
            place: sum(other not in level for other in own)
            for place, own in neighbours.items()
            if place not in level and any(other in level for other in own)
        }
        level |= dict.fromkeys(
            [p for p, count in open_ends.items() if count <= 1] or open_ends, height
        )
    return level


def _routes(platform: Platform, loads: Loads, streams: Sequence[Streams], used: Floats) -> Diagram:
    """The links in use as boxes, in the order in which routes cross them."""
    streams = [one for one in streams if one.ends]
    if not streams or not len(loads.link):
        return Diagram([], [], "No link carried anything.")
    routes = Ragged.stack([one.routes.links for one in streams])
    ends = np.hstack([one.ends for one in streams if one.ends])
    taken = np.flatnonzero(routes.reduce(np.minimum, used[routes.values], 0.0) > 0)
    routes, ends = routes.take(taken), ends[:, taken]
    alone = len(np.unique(routes.values)) <= _MOST_BOXES
    box, boxes = np.full(len(used), NONE), list[Vertex]()
    members = [rows for _, rows in groups(loads.link if alone else loads.role)]
    for rows in sorted(members, key=lambda rows: -used[loads.link[rows]].max())[
        : None if alone else _MOST_BOXES
    ]:
        links = loads.link[rows]
        top = int(links[used[links].argmax()])
        name = platform.links[top].name if len(links) == 1 else loads.roles[loads.role[rows[0]]]
        spread = np.quantile(used[links], np.linspace(0, 1, min(len(links), 32)))
        span = format_share(spread[0]) + f" to {format_share(spread[-1])}" * (len(links) > 1)
        label = f"{_short(name)}{f' ×{len(links):,}' * (len(links) > 1)}  {span}"
        box[links] = len(boxes)
        boxes.append(Vertex(label, "link", 0, tuple(spread.tolist()), _note(platform, [top], used)))
    columns = []
    for hosts in ends:
        labels, which = _host_boxes(platform, hosts)
        columns.append((np.arange(len(hosts)), Ragged.from_columns([len(boxes) + which])))
        boxes += [Vertex(label, "host") for label in labels]
    crossed = Ragged(routes.offsets, box[routes.values]).where(box[routes.values] != NONE)
    ways = Ragged.interleave(len(routes), [columns[0], (columns[0][0], crossed), columns[1]])
    vertices, edges = _layered(boxes, ways)
    caption = "Routes run from the senders at the top, through their links, to the receivers."
    caption += "\nA box holds the links of one role, from the idlest to the busiest." * (not alone)
    return in_rows(vertices, edges, caption, 0.3)


def _host_boxes(platform: Platform, hosts: Ints) -> tuple[list[str], Ints]:
    distinct, which = np.unique(hosts, return_inverse=True)
    names = [platform.hosts[host] for host in distinct.tolist()]
    if len(names) <= 12:
        return list(map(_short, names)), which
    runs = [(role, len(list(run))) for role, run in groupby(names, role_of)]
    if len(runs) > 6:
        return [counted(len(names), "host")], 0 * which
    run_of = np.repeat(np.arange(len(runs)), [count for _, count in runs])
    return [f"{_short(role)} ×{count:,}" for role, count in runs], run_of[which]


def _layered(boxes: list[Vertex], ways: Ragged) -> tuple[list[Vertex], list[Edge]]:
    """Each box one level below the lowest that comes before it."""
    owners, count = ways.owners, len(boxes)
    along = (np.arange(len(owners)) - ways.offsets[owners]) / (ways.lengths[owners] - 1)
    crossings = np.bincount(ways.values, minlength=count)
    place = np.bincount(ways.values, along, count) / np.maximum(crossings, 1)
    steps = (ways.values[:-1].astype(int) * count + ways.values[1:])[owners[:-1] == owners[1:]]
    pairs = {
        tuple(sorted(divmod(step, count), key=lambda box: (place[box], box)))
        for step in np.unique(steps).tolist()
    }
    ordered = sorted((pair for pair in pairs if pair[0] != pair[1]), key=lambda p: (place[p[0]], p))
    depth = (place > 0).astype(int)
    for a, b in ordered:
        depth[b] = max(depth[b], depth[a] + 1)
    depth[place == 1] = depth.max()
    shown = np.flatnonzero(crossings).tolist()
    number = {box: i for i, box in enumerate(shown)}
    vertices = [boxes[box]._replace(level=-int(depth[box])) for box in shown]
    return vertices, [Edge(number[a], number[b]) for a, b in ordered]


def _short(name: str) -> str:
    return shortened(name, 32)
