"""hetsim examples."""

from pathlib import Path

import click

import hetsim
from hetsim.cli.options import FILE

_COMMANDS = {"scenario": "run", "study": "sweep", "platform": "inspect"}


@click.command(short_help="List the bundled examples, or copy one out to edit.")
@click.argument("name", required=False)
@click.argument("folder", type=FILE, default=".")
def examples(name: str | None, folder: Path) -> None:
    """List the bundled scenarios, studies and platforms, or copy NAME into FOLDER to edit."""
    from shlex import quote
    from textwrap import fill

    known = hetsim.examples()
    if name is not None:
        first, *others = hetsim.copy_example(name, folder)
        print(f"Wrote {', '.join(map(str, [first, *others]))}.")
        print(f"Try: hetsim {_COMMANDS[known[name].kind]} {quote(str(first))}")
        return
    for kind, command in _COMMANDS.items():
        print(f"For hetsim {command}:")
        for own, example in known.items():
            if example.kind == kind:
                print(
                    fill(
                        example.about, 100, initial_indent=f"  {own:18}", subsequent_indent=20 * " "
                    )
                )
        print()
    print("Each works by its name. To edit one, copy it here: hetsim examples NAME")
