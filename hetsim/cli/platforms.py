"""hetsim inspect, route and export."""

from typing import Annotated

from typer import Argument, Option

import hetsim
from hetsim.cli.options import (
    Gpu,
    Network,
    Nics,
    Nodes,
    Output,
    PlatformName,
    Settings,
    platform_options,
)


def inspect(
    platform: PlatformName,
    everything: Annotated[bool, Option("--all", help="Cut no list short.")] = False,
    gpu: Gpu = None,
    nodes: Nodes = None,
    nics: Nics = None,
    network: Network = None,
    settings: Settings = None,
) -> None:
    """Show a platform and all that was assumed, a device, a file of devices, or CLBlast's data."""
    from hetsim.inspecting import inspect

    options = platform_options(settings, gpu=gpu, nodes=nodes, nics=nics, network=network)
    print(inspect(platform, options, everything))


def route(
    platform: PlatformName,
    src: Annotated[str, Argument(metavar="SRC")],
    dst: Annotated[str, Argument(metavar="DST")],
    gpu: Gpu = None,
    nodes: Nodes = None,
    nics: Nics = None,
    network: Network = None,
    settings: Settings = None,
) -> None:
    """Show the route between two hosts, hop by hop."""
    from hetsim.errors import Location, located
    from hetsim.reports.inspection import route_text
    from hetsim.scenario.scenario import platform_of

    loaded = platform_of(
        platform, platform_options(settings, gpu=gpu, nodes=nodes, nics=nics, network=network)
    )
    with located(Location(platform)):
        print(route_text(loaded, src, dst, loaded.route(src, dst)))


def export(
    platform: PlatformName,
    output: Output,
    gpu: Gpu = None,
    nodes: Nodes = None,
    nics: Nics = None,
    network: Network = None,
    settings: Settings = None,
) -> None:
    """Write a platform as SimGrid 4.1 XML."""
    from hetsim.scenario.scenario import platform_of

    loaded = platform_of(
        platform, platform_options(settings, gpu=gpu, nodes=nodes, nics=nics, network=network)
    )
    hetsim.export_platform(loaded, output)
