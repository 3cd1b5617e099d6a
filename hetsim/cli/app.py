"""The commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import hetsim
from hetsim.errors import InputError, quoted

if TYPE_CHECKING:
    from hetsim.platform.platform import Platform

app = typer.Typer(
    help="Simulate transfers, computations and collectives on SimGrid and NCCL/RCCL platforms.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

PlatformName = Annotated[
    str,
    Argument(
        metavar="PLATFORM",
        help="A SimGrid or NCCL/RCCL XML file, a bundled platform, or a scenario for its platform.",
    ),
]
Gpu = Annotated[str | None, Option(metavar="MODEL", help="The GPU model, which a skeleton needs.")]
Nodes = Annotated[int | None, Option(metavar="N", help="Make a cluster of this many nodes.")]
Nics = Annotated[str | None, Option(metavar="4x200Gbps", help="Replace each node's fabric ports.")]
Network = Annotated[
    str | None, Option(metavar="KIND", help="infiniband, roce, slingshot, efa or tcpxo.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="PATH=VALUE", help="Change one value. May be given many times."),
]


def _version(asked: bool) -> None:
    if asked:
        from hetsim.engine import kernel

        state = "uncompiled" if kernel.__file__.endswith(".py") else "compiled"
        print(f"hetsim {hetsim.__version__} ({state} kernel)")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _overrides(settings: list[str] | None) -> dict[str, Any]:
    from hetsim.formats.document import parse

    overrides = {}
    for setting in settings or ():
        path, equals, text = setting.partition("=")
        if not equals or not path.strip():
            remedy = "Write PATH=VALUE, such as steps.upload.transfer.size=1GiB."
            raise InputError(f"bad --set {quoted(setting)}", remedy)
        structured = text.strip().startswith(("[", "{", '"', "'")) or text.strip() in ("null", "")
        overrides[path.strip()] = parse(text, f"--set {path}") if structured else text.strip()
    return overrides


def _platform(name: str, settings: list[str] | None, **options: object) -> "Platform":
    from hetsim.scenario.scenario import platform_of

    given = {key: value for key, value in options.items() if value is not None}
    changes = {**given, **_overrides(settings)}.items()
    return platform_of(name, {f"platform.{p.removeprefix('platform.')}": v for p, v in changes})


@app.command()
def run(
    scenario: Annotated[
        str, Argument(metavar="SCENARIO", help="A YAML file or a bundled scenario.")
    ],
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write every step as CSV.")] = None,
    json: Annotated[bool, Option("--json", help="Print JSON in place of the table.")] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the timeline as PNG, SVG or PDF.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Run a scenario and print when each step starts and ends."""
    from hetsim.cli.progress import progress_bar
    from hetsim.files import check_outputs
    from hetsim.reports.json_text import json_pieces
    from hetsim.reports.pictures import picture_format

    if plot:
        picture_format(plot)
    loaded = hetsim.load_scenario(scenario, _overrides(settings))
    check_outputs(filter(None, [csv, plot]), loaded.files)
    with progress_bar() as progress:
        result = hetsim.run(loaded, progress=progress)
    if csv:
        result.to_csv(csv)
    if plot:
        result.plot(plot)
    sys.stdout.writelines(json_pieces(result) if json else [f"{result}\n"])


@app.command()
def inspect(
    platform: PlatformName,
    everything: Annotated[bool, Option("--all", help="Cut no list short.")] = False,
    gpu: Gpu = None,
    nodes: Nodes = None,
    nics: Nics = None,
    network: Network = None,
    settings: Settings = None,
) -> None:
    """Show what a platform holds, and every value that was assumed."""
    from hetsim.reports.inspection import inspection

    loaded = _platform(platform, settings, gpu=gpu, nodes=nodes, nics=nics, network=network)
    print(inspection(loaded, everything))


@app.command()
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

    loaded = _platform(platform, settings, gpu=gpu, nodes=nodes, nics=nics, network=network)
    with located(Location(platform)):
        print(route_text(loaded, src, dst, loaded.route(src, dst)))


@app.command()
def export(
    platform: PlatformName,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE.xml", help="Where to write.")],
    gpu: Gpu = None,
    nodes: Nodes = None,
    nics: Nics = None,
    network: Network = None,
    settings: Settings = None,
) -> None:
    """Write a platform as SimGrid 4.1 XML."""
    from hetsim.files import check_outputs

    loaded = _platform(platform, settings, gpu=gpu, nodes=nodes, nics=nics, network=network)
    check_outputs([output], [Path(platform)])
    hetsim.export_platform(loaded, output)
