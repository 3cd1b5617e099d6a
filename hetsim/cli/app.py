"""The commands."""

from typing import Annotated

import typer
from typer import Option

import hetsim
from hetsim.cli.measuring import calibrate, perf
from hetsim.cli.platforms import export, inspect, route
from hetsim.cli.running import compare, run, show
from hetsim.cli.studying import sweep

app = typer.Typer(
    help="Simulate transfers, computations and collectives on SimGrid and NCCL/RCCL platforms.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (run, show, compare, sweep, perf, calibrate, inspect, route, export):
    app.command()(command)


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
