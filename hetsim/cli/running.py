"""hetsim run."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hetsim
from hetsim.cli.options import (
    Json,
    Settings,
    parse_settings,
)


def run(
    scenario: Annotated[
        str, Argument(metavar="SCENARIO", help="A YAML file or a bundled scenario.")
    ],
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write every step as CSV.")] = None,
    json: Json = False,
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
    loaded = hetsim.load_scenario(scenario, parse_settings(settings))
    check_outputs(filter(None, [csv, plot]), loaded.files)
    with progress_bar() as progress:
        result = hetsim.run(loaded, progress=progress)
    if csv:
        result.to_csv(csv)
    if plot:
        result.plot(plot)
    sys.stdout.writelines(json_pieces(result) if json else [f"{result}\n"])
