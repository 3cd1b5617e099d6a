"""hetsim run and sweep."""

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
    from hetsim.units import format_time

    if plot:
        picture_format(plot)
    loaded = hetsim.load_scenario(scenario, parse_settings(settings))
    check_outputs(filter(None, [csv, plot]), loaded.files)
    with progress_bar() as bar:
        result = hetsim.run(
            loaded,
            progress=bar
            and (lambda done, total, now: bar(done, total, f"Simulated {format_time(now):>9}")),
        )
    if csv:
        result.to_csv(csv)
    if plot:
        result.plot(plot)
    sys.stdout.writelines(json_pieces(result) if json else [f"{result}\n"])


def sweep(
    study: Annotated[str, Argument(metavar="STUDY", help="A YAML file or a bundled study.")],
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write every point as CSV.")] = None,
    parquet: Annotated[Path | None, Option(metavar="FILE", help="The same as Parquet.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the makespans as PNG, SVG or PDF.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, max=1024, help="Processes; by default one per core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Run a scenario at every point of a study, and compare them."""
    from hetsim.cli.progress import progress_bar
    from hetsim.files import check_outputs
    from hetsim.reports.pictures import picture_format
    from hetsim.study.study import Study
    from hetsim.study.table import Table

    def save(table: Table) -> None:
        for path, write in ((csv, table.to_csv), (parquet, table.to_parquet), (plot, table.plot)):
            if path:
                write(path)

    if plot:
        picture_format(plot)
    loaded = Study(study, parse_settings(settings))
    check_outputs(filter(None, [csv, parquet, plot]), loaded.files)
    with progress_bar() as bar:
        table = loaded.run(
            workers, scheduler, bar and (lambda done, total: bar(done, total, "Points")), save
        )
    print(table)
