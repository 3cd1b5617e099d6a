"""Any platform as one Full zone that lists every route."""

from collections.abc import Iterator
from xml.sax.saxutils import quoteattr

import numpy as np

from hetsim.errors import InputError
from hetsim.platform.platform import Platform

MAX_HOSTS = 1600
HEAD = '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'
# SimGrid's raw model, in words that version 3.32 knows too.
RAW = {"network/model": "CM02", "network/TCP-gamma": "0", "network/crosstraffic": "0"}


def listed_routes(platform: Platform) -> Iterator[str]:
    """A lone transfer takes as long in SimGrid. Competing ones share by 1/latency there."""
    count = len(platform.hosts)
    if count > MAX_HOSTS:
        raise InputError(
            f"SimGrid needs a route for each pair of these {count:,} hosts, and export lists "
            f"those of at most {MAX_HOSTS:,}",
            "Export fewer nodes.",
        )
    yield f'{HEAD}<platform version="4.1">\n  <config>\n'
    yield from (f'    <prop id="{key}" value="{value}"/>\n' for key, value in RAW.items())
    yield '  </config>\n  <zone id="world" routing="Full">\n'
    hosts = [quoteattr(name) for name in platform.hosts]
    for name, host in zip(hosts, map(platform.host, platform.hosts), strict=True):
        note = "" if host.speed else "  <!-- Its speed is not known. -->"
        yield f'    <host id={name} speed="{host.speed or 1:.17g}f" core="{host.cores}"/>{note}\n'
    crossings = []
    for link in platform.links:
        name = quoteattr(link.name)
        yield f'    <link id={name} bandwidth="{link.bandwidth}Bps" latency="{link.latency}s"/>\n'
        crossings.append(f"<link_ctn id={name}/>")
    for src in range(count):
        routes = platform.router.routes(np.full(count, src), np.arange(count)).links
        offsets, links = routes.offsets.tolist(), [crossings[i] for i in routes.values.tolist()]
        yield "".join(
            f'    <route src={hosts[src]} dst={hosts[dst]} symmetrical="NO">'
            f"{''.join(links[offsets[dst] : offsets[dst + 1]])}</route>\n"
            for dst in range(count)
            if offsets[dst] < offsets[dst + 1]
        )
    yield "  </zone>\n</platform>\n"
