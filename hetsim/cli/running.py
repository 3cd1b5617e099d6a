"""hetsim run, show and compare."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

import hetsim
from hetsim.cli.options import Json, Report, Settings, file_option, parse_settings

if TYPE_CHECKING:
    from hetsim.result import Result
    from hetsim.scenario.scenario import Scenario

Explain = Annotated[
    list[str] | None,
    Option(
        metavar="STEP", help="Say why this step took as long as it did. May be given many times."
    ),
]
CriticalPath = Annotated[
    bool, Option("--critical-path", help="List the critical path, and the links that held it back.")
]
Csv = Annotated[Path | None, file_option("Write every step as CSV.")]
Links = Annotated[Path | None, file_option("Write each link's bytes and busy time as CSV.")]
Utilisation = Annotated[Path | None, file_option("Write each link's utilisation over time as CSV.")]
Plot = Annotated[Path | None, file_option("Draw the timeline as PNG, SVG or PDF.")]
Topology = Annotated[
    Path | None, file_option("Draw the platform, with its links coloured by load.")
]
Trace = Annotated[Path | None, file_option("Write a trace: .json for Perfetto, .paje for ViTE.")]
By = Annotated[str | None, Option(metavar="host|job|step", help="The timeline's lanes.")]


class Outputs(NamedTuple):
    csv: Path | None
    links: Path | None
    utilisation: Path | None
    plot: Path | None
    plot_topology: Path | None
    report: Path | None
    trace: Path | None
    save: Path | None = None

    def check(self, by: str | None, inputs: Iterable[Path]) -> None:
        """Refuse what cannot be written, before the work is done."""
        from hetsim.files import check_outputs

        if self.plot or self.plot_topology or self.trace or by:
            from hetsim.analysis.timeline import check_grouping
            from hetsim.reports.pictures import picture_format
            from hetsim.reports.traces import trace_format

            check_grouping(by)
            for path, check in (
                (self.plot, picture_format),
                (self.plot_topology, picture_format),
                (self.trace, trace_format),
            ):
                if path:
                    check(path)
        check_outputs(filter(None, self), inputs)

    def write(self, result: "Result", by: str | None) -> None:
        """Those that take `by` come first, since it may not suit the run."""
        for path, lay_out in (
            (self.plot, result.plot),
            (self.report, result.report),
            (self.trace, result.trace),
        ):
            if path:
                lay_out(path, by)
        for path, write in (
            (self.csv, result.to_csv),
            (self.plot_topology, result.plot_topology),
            (self.save, result.save),
        ):
            if path:
                write(path)
        for path, table in (self.links, result.links), (self.utilisation, result.utilisation):
            if path:
                from hetsim.reports.tables import write_csv

                write_csv(table(), path)


def _present(
    result: "Result", outputs: Outputs, by: str | None, explain: list[str], path: bool, json: bool
) -> None:
    texts = [
        result.explain(id) for id in explain
    ]  # An unknown step stops before any file is written.
    outputs.write(result, by)
    if json:
        from hetsim.reports.json_text import json_pieces

        sys.stdout.writelines(json_pieces(result, texts, path))
    else:
        asked = [result.critical_path, *texts] if path else texts
        print(*asked or [result], sep="\n\n")


def _simulate(scenario: "Scenario") -> "Result":
    from hetsim.cli.progress import progress_bar
    from hetsim.units import format_time

    with progress_bar() as bar:
        return hetsim.run(
            scenario,
            progress=bar
            and (lambda done, total, now: bar(done, total, f"Simulated {format_time(now):>9}")),
        )


def run(
    scenario: Annotated[
        str, Argument(metavar="SCENARIO", help="A YAML file or a bundled scenario.")
    ],
    settings: Settings = None,
    explain: Explain = None,
    critical_path: CriticalPath = False,
    json: Json = False,
    csv: Csv = None,
    links: Links = None,
    utilisation: Utilisation = None,
    plot: Plot = None,
    plot_topology: Topology = None,
    report: Report = None,
    trace: Trace = None,
    by: By = None,
    save: Annotated[Path | None, file_option("Save the result, for show and compare.")] = None,
) -> None:
    """Run a scenario, and say how long each step takes and why."""
    outputs = Outputs(csv, links, utilisation, plot, plot_topology, report, trace, save)
    loaded = hetsim.load_scenario(scenario, parse_settings(settings))
    outputs.check(by, loaded.files)
    _present(_simulate(loaded), outputs, by, explain or [], critical_path, json)


def show(
    result: Annotated[Path, Argument(metavar="RESULT", help="A file from run --save.")],
    explain: Explain = None,
    critical_path: CriticalPath = False,
    json: Json = False,
    csv: Csv = None,
    links: Links = None,
    utilisation: Utilisation = None,
    plot: Plot = None,
    plot_topology: Topology = None,
    report: Report = None,
    trace: Trace = None,
    by: By = None,
) -> None:
    """Print, explain, draw or export a saved result."""
    outputs = Outputs(csv, links, utilisation, plot, plot_topology, report, trace)
    outputs.check(by, [result])
    _present(hetsim.load_result(result), outputs, by, explain or [], critical_path, json)


def compare(
    before: Annotated[str, Argument(metavar="BEFORE", help="A saved result or a scenario.")],
    after: Annotated[
        str | None, Argument(metavar="[AFTER]", help="Another; by default BEFORE with --set.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="PATH=VALUE", help="Change one value of AFTER.")
    ] = None,
    json: Json = False,
) -> None:
    """Say what changed between two runs."""
    from hetsim.errors import InputError
    from hetsim.scenario.scenario import names_a_scenario

    def result_of(name: str, changes: list[str] | None) -> "Result":
        if names_a_scenario(name):
            return _simulate(hetsim.load_scenario(name, parse_settings(changes)))
        if changes:
            raise InputError("--set cannot change a saved result", "Name its scenario as AFTER.")
        return hetsim.load_result(name)

    if after is None and not settings:
        raise InputError("there is nothing to compare with", "Name a second run, or give --set.")
    comparison = result_of(before, None).compare(result_of(after or before, settings))
    print(comparison.to_json() if json else comparison)
