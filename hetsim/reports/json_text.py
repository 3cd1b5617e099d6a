"""A result as JSON, a step to a line."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from json.encoder import encode_basestring_ascii as quote
from typing import TYPE_CHECKING

from hetsim.analysis.usage import bottlenecks
from hetsim.scenario.steps import KINDS, SIZELESS

if TYPE_CHECKING:
    from hetsim.analysis.explanation import Explanation
    from hetsim.result import Result

_BATCH = 1 << 14


def json_pieces(
    result: "Result", explanations: Sequence["Explanation"] = (), path: bool = False
) -> Iterator[str]:
    """With `path`, the critical path is there step by step however large the run."""
    exact = path or result.record.quick
    head: dict[str, object] = {
        "makespan": result.makespan,
        "scenario": result.name,
        "platform": result.platform,
        "model": result.model,
        "assumptions": result.assumptions,
    }
    head["critical_path"] = result.critical_path.to_dict(exact)
    head["bottlenecks"] = [usage._asdict() for usage in bottlenecks(result, exact)]
    if explanations:
        head["explanations"] = [one.to_dict() for one in explanations]
    if result.jobs:
        head["jobs"] = {id: job._asdict() for id, job in result.jobs.items()}
    yield json.dumps(head, indent=2).removesuffix("\n}") + ',\n  "steps": ['
    columns, ids = result.columns, iter(result.columns.ids)
    hosts = [*map(quote, result.hosts), "null"]
    details = {step: f', "detail": {quote(text)}' for step, text in result.details.items()}
    for step, report in result.training.items():
        details[step] += f', "training": {json.dumps(report._asdict())}'
    fields = columns.kind, columns.src, columns.dst, columns.amount, result.start, result.end
    for first in range(0, len(result), _BATCH):
        values = (field[first : first + _BATCH].tolist() for field in fields)
        rows = enumerate(zip(islice(ids, _BATCH), *values, strict=True), first)
        yield "," * bool(first) + ",".join(
            f'\n    {{"id": {quote(id)}, "kind": "{KINDS[kind]}", "src": {hosts[src]}, '
            f'"dst": {hosts[dst]}, '
            f'"size": {"null" if kind in SIZELESS else f"{size:.17g}"}, '
            f'"start": {start}, "end": {end}{details.get(step, "")}}}'
            for step, (id, kind, src, dst, size, start, end) in rows
        )
    yield "\n  ]\n}\n"
