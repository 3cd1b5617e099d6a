"""Links' loads as Arrow tables."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from hetsim.analysis.usage import in_order, share, utilisation
from hetsim.reports.tables import named

if TYPE_CHECKING:
    from hetsim.result import Result


def link_table(result: "Result") -> pa.Table:
    loads, order = result.record.loads, in_order(result)
    links = [result.record.links[link] for link in loads.link[order].tolist()]
    return pa.table(
        {
            "link": pa.array([link.name for link in links], pa.string()),
            "role": named(loads.role[order], pa.array(loads.roles, pa.string())),
            "bandwidth": np.array([link.bandwidth for link in links], float),
            "bytes": loads.bytes.sum(axis=1)[order],
            "busy": loads.busy[order],
            "saturated": loads.full[order],
            "utilisation": utilisation(loads)[order],
            "critical": result.critical_path.held[order],
        }
    )


def utilisation_table(result: "Result") -> pa.Table:
    loads = result.record.loads
    names = pa.array([result.record.links[link].name for link in loads.link.tolist()], pa.string())
    link, interval = np.nonzero(loads.bytes)
    start, end = loads.edges[interval], loads.edges[interval + 1]
    carried, bandwidth = loads.bytes[link, interval], loads.bandwidth[link, interval]
    return pa.table(
        {
            "link": named(link, names),
            "start": start,
            "end": end,
            "bytes": carried,
            "bandwidth": bandwidth,
            "utilisation": share(carried, bandwidth * (end - start)),
        }
    )
