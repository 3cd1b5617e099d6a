"""hetsim sweep."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hetsim.cli.options import Report, Settings, file_option, parse_settings


def sweep(
    study: Annotated[str, Argument(metavar="STUDY", help="A YAML file or a bundled study.")],
    csv: Annotated[Path | None, file_option("Write every point as CSV.")] = None,
    parquet: Annotated[Path | None, file_option("The same as Parquet.")] = None,
    plot: Annotated[Path | None, file_option("Draw the makespans as PNG, SVG or PDF.")] = None,
    report: Report = None,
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
        for path, write in (
            (csv, table.to_csv),
            (parquet, table.to_parquet),
            (plot, table.plot),
            (report, table.report),
        ):
            if path:
                write(path)

    if plot:
        picture_format(plot)
    loaded = Study(study, parse_settings(settings))
    check_outputs(filter(None, [csv, parquet, plot, report]), loaded.files)
    with progress_bar() as bar:
        table = loaded.run(
            workers, scheduler, bar and (lambda done, total: bar(done, total, "Points")), save
        )
    print(table)
