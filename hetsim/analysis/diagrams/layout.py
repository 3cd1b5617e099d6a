"""A graph laid out for drawing. Lengths are in inches, and y points up."""

import math
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

HEIGHT = 0.26
_CHARACTER, _GAP, _NARROWEST, _WIDEST = 0.07, 0.14, 8.5, 13.0


class Vertex(NamedTuple):
    label: str
    kind: str
    """gpu, cpu, nic, host, switch, bus (a switch drawn as a bar) or link."""
    level: int = 0
    loads: tuple[float, ...] = ()
    """Of a link its utilisation; of several, evenly spaced quantiles of theirs."""
    note: str = ""
    x: float = 0.0
    y: float = 0.0
    width: float = 0.0
    height: float = HEIGHT


class Edge(NamedTuple):
    a: int
    b: int
    there: float | None = None
    """The utilisation from a to b, if the edge is a link."""
    back: float | None = None
    directed: bool = True
    """Otherwise both ways share one link."""
    note: str = ""
    curve: tuple[float, ...] = ()
    """x and y of a quadratic Bézier curve's three points."""


class Diagram(NamedTuple):
    vertices: list[Vertex]
    edges: list[Edge]
    caption: str


def in_rows(vertices: list[Vertex], edges: list[Edge], caption: str, rise: float) -> Diagram:
    """Level 0 keeps its order, and other vertices stand over or under their neighbours."""
    rows, neighbours = defaultdict(list), defaultdict(list)
    for number, vertex in enumerate(vertices):
        rows[vertex.level].append(number)
    for edge in edges:
        neighbours[edge.a].append(edge.b)
        neighbours[edge.b].append(edge.a)
    placed: dict[int, Vertex] = {}
    heights = dict.fromkeys(rows, HEIGHT)
    for level in sorted(rows, key=abs):
        own = {i: _sized(vertices[i]) for i in rows[level]}
        if sum(vertex.width + _GAP for vertex in own.values()) > _WIDEST:
            heights[level] = max(vertex.width for vertex in own.values())
            own = {i: v._replace(width=HEIGHT, height=heights[level]) for i, v in own.items()}
        near = {i: [placed[j] for j in neighbours[i] if j in placed] for i in own}
        for i, vertex in own.items():
            if vertex.kind == "bus" and near[i]:
                left = min(other.x - other.width / 2 for other in near[i])
                right = max(other.x + other.width / 2 for other in near[i])
                near[i] = [vertex._replace(x=(left + right) / 2)]
                own[i] = vertex._replace(width=max(right - left, vertex.width))
        wanted = {i: fmean(other.x for other in near[i]) if near[i] else 0.0 for i in own}
        order = sorted(own, key=lambda i: round(wanted[i], 6))
        spare = (_NARROWEST - sum(vertex.width for vertex in own.values())) / len(own)
        gap = min(max(spare, _GAP), 1.0) if level == 0 else _GAP
        places = _spread([wanted[i] for i in order], [own[i].width + gap for i in order])
        placed |= {i: own[i]._replace(x=x) for i, x in zip(order, places, strict=True)}

    y, floor = {}, 0.0
    arcs = [
        _sag(placed[e.a], placed[e.b]) for e in edges if placed[e.a].level == placed[e.b].level == 0
    ]
    for level in sorted(rows):
        floor += max(max(arcs, default=0) - rise / 2, 0) * (level == 0)
        y[level] = floor + heights[level] / 2
        floor += heights[level] + rise
    laid = [placed[i]._replace(y=y[vertex.level]) for i, vertex in enumerate(vertices)]
    return Diagram(laid, _curved(laid, edges, rise), caption)


def in_a_circle(vertices: list[Vertex], edges: list[Edge], caption: str) -> Diagram:
    sized = [_sized(vertex) for vertex in vertices]
    turn = 2 * math.pi / len(sized)
    radius = max(1.6, (max(vertex.width for vertex in sized) + 2 * _GAP) / turn)
    laid = [
        vertex._replace(x=-radius * math.cos(i * turn), y=radius * math.sin(i * turn), level=i + 1)
        for i, vertex in enumerate(sized)
    ]
    return Diagram(laid, _curved(laid, edges, 0.0), caption)


def _sized(vertex: Vertex) -> Vertex:
    return vertex._replace(width=0.2 + _CHARACTER * len(vertex.label))


def _spread(wanted: list[float], widths: list[float]) -> list[float]:
    """The places nearest to those wanted, in order, at which nothing overlaps."""
    runs: list[tuple[float, int, float]] = []  # The left end, the members and the width.
    for x, width in zip(wanted, widths, strict=True):
        left, count = x - width / 2, 1
        while runs and runs[-1][0] + runs[-1][2] > left:
            before, others, span = runs.pop()
            left = (before * others + (left - span) * count) / (others + count)
            count, width = count + others, width + span
        runs.append((left, count, width))
    places: list[float] = []
    for left, count, _ in runs:
        for width in widths[len(places) : len(places) + count]:
            places.append(left + width / 2)
            left += width
    return places


def _curved(vertices: list[Vertex], edges: list[Edge], rise: float) -> list[Edge]:
    """An edge bows if it runs along a row, if a vertex is in its way, or if it has a twin."""
    twins: dict[frozenset[int], int] = defaultdict(int)
    curved = []
    for edge in edges:
        a, b = vertices[edge.a], vertices[edge.b]
        ax, ay, bx, by = a.x, a.y, b.x, b.y
        near, far = sorted((a, b), key=lambda vertex: abs(vertex.level))
        if straight := far.kind == "bus" and near.level != far.level:
            ax = bx = near.x
        twin = twins[frozenset(edge[:2])]
        twins[frozenset(edge[:2])] += 1
        mx, my, length = (ax + bx) / 2, (ay + by) / 2, math.hypot(bx - ax, by - ay) or 1.0
        if a.level == b.level:
            way = 1.0 if a.level else -1.0
            ay = by = ay + way * a.height / 2
            my = ay + way * (2 * _sag(a, b) / (1 + bool(a.level)) + 0.3 * twin)
            # Short arcs start nearest each other, so that they nest.
            shift = math.copysign(min(a.width, b.width) / 2.2 / (1 + (length / 2) ** 2), bx - ax)
            ax, bx = ax + shift, bx - shift
        else:
            if rise:
                way = math.copysign(1, by - ay)
                ay, by = ay + way * a.height / 2, by - way * b.height / 2
                my = (ay + by) / 2
            blocked = 0.0 if straight else _clearance(vertices, a, b)
            if (
                straight and abs(far.level - near.level) > 1
            ):  # Its halves meet past the bar between.
                my = ay if far is a else by
            elif blocked and abs(ax - bx) < 0.1:
                ax, ay, bx, by = ax + a.width / 2, a.y, bx + b.width / 2, b.y
                mx, blocked = max(ax, bx, mx + blocked) + 0.3 + 0.4 * length, 0.0
            bow = 0.3 * ((twin + 1) // 2) * (-1) ** twin + blocked * (1.6 + 0.5 * length)
            mx, my = (
                mx + bow * abs(by - ay) / length,
                my - bow * (bx - ax) / length * math.copysign(1, by - ay),
            )
        curved.append(edge._replace(curve=(ax, ay, mx, my, bx, by)))
    return curved


def _sag(a: Vertex, b: Vertex) -> float:
    return 0.1 + 0.26 * min(abs(a.x - b.x), 9)


def _clearance(vertices: list[Vertex], a: Vertex, b: Vertex) -> float:
    """Half the width of the widest vertex on the line between two others."""
    between = (v for v in vertices if min(a.y, b.y) + HEIGHT < v.y < max(a.y, b.y) - HEIGHT)
    offsets = (
        (abs(a.x + (b.x - a.x) * (v.y - a.y) / (b.y - a.y) - v.x), v.width / 2) for v in between
    )
    return max((half for offset, half in offsets if offset < half), default=0.0)
