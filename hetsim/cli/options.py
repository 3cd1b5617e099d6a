"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hetsim.errors import InputError, quoted


def file_option(help: str) -> Any:
    return Option(metavar="FILE", help=help)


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
Json = Annotated[bool, Option("--json", help="Print JSON in place of the table.")]
Report = Annotated[Path | None, file_option("Write one HTML page, which works offline.")]
Output = Annotated[Path, Option("-o", "--output", metavar="FILE", help="Where to write.")]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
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


def platform_options(settings: list[str] | None, **flags: object) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None} | parse_settings(
        settings
    )
