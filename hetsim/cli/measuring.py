"""hetsim perf and calibrate."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hetsim
from hetsim.cli.options import (
    Gpu,
    Json,
    Network,
    Nics,
    Nodes,
    Output,
    PlatformName,
    Settings,
    file_option,
    platform_options,
)

GpusPerNode = Annotated[
    int | None,
    Option("-g", "--gpus-per-node", min=1, metavar="K", help="Use each node's first K GPUs."),
]
Algorithm = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="ring, tree, nvls, nvls-tree, direct, hierarchical, halving-doubling, "
        "or an MSCCL .xml file.",
    ),
]
Protocol = Annotated[str | None, Option(metavar="NAME", help="LL, LL128 or Simple.")]


def perf(
    op: Annotated[str, Argument(metavar="OP", help="all_reduce, all_gather, all_to_all, ...")],
    platform: PlatformName,
    logs: Annotated[
        list[Path] | None,
        Argument(metavar="[LOG]...", help="Real runs to lay the prediction over."),
    ] = None,
    first: Annotated[
        str | None, Option("-b", "--minbytes", metavar="SIZE", help="The first size.")
    ] = None,
    last: Annotated[
        str | None, Option("-e", "--maxbytes", metavar="SIZE", help="The last size.")
    ] = None,
    factor: Annotated[
        int | None,
        Option("-f", "--stepfactor", min=1, metavar="N", help="Multiply each size by this."),
    ] = None,
    step: Annotated[
        str | None, Option("-i", "--stepbytes", metavar="SIZE", help="Without -f, add this (1M).")
    ] = None,
    sizes: Annotated[str | None, Option(metavar="A,B", help="Exactly these sizes.")] = None,
    dtype: Annotated[
        str, Option("-d", "--datatype", metavar="TYPE", help="For the count column.")
    ] = "float",
    root: Annotated[int, Option("-r", "--root", metavar="RANK", help="Where there is one.")] = 0,
    # So that a real test's command line can be pasted.
    _ignored: Annotated[
        list[str] | None, Option("-n", "-w", "-c", "-o", "-G", "-z", hidden=True)
    ] = None,
    nodes: Nodes = None,
    gpus_per_node: GpusPerNode = None,
    nics: Nics = None,
    network: Network = None,
    gpu: Gpu = None,
    algorithm: Algorithm = None,
    protocol: Protocol = None,
    expand: Annotated[bool, Option("--expand", help="Simulate message by message.")] = False,
    calibration: Annotated[Path | None, file_option("From hetsim calibrate.")] = None,
    json: Json = False,
    plot: Annotated[
        Path | None, file_option("Draw bandwidth against size as PNG, SVG or PDF.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Predict the table of nccl-tests or rccl-tests. Without sizes: 8 B to 8 GiB, or the log's."""
    from hetsim.errors import InputError
    from hetsim.files import check_outputs
    from hetsim.measurement.sizes import sweep
    from hetsim.reports.pictures import picture_format

    if plot:
        picture_format(plot)
    ranged = (first, last, factor, step) != (None, None, None, None)
    if ranged and sizes is not None:
        raise InputError("--sizes cannot go with -b, -e, -f or -i", "Use one way of giving sizes.")
    wanted = sizes.split(",") if sizes is not None else None
    predicted = hetsim.perf(
        op,
        platform,
        sweep(first, last, factor, step) if ranged else wanted,
        gpus_per_node=gpus_per_node,
        algorithm=algorithm,
        protocol=protocol,
        expand=expand,
        root=root,
        dtype=dtype,
        exact=not ranged,
        calibration=calibration,
        logs=logs or (),
        options=platform_options(settings, gpu=gpu, nodes=nodes, nics=nics, network=network),
    )
    if plot:
        check_outputs([plot], predicted.files)
        predicted.plot(plot)
    print(predicted.to_json() if json else predicted)


def calibrate(
    platform: PlatformName,
    logs: Annotated[
        list[Path], Argument(metavar="LOG...", help="Output of nccl-tests or rccl-tests.")
    ],
    output: Output,
    op: Annotated[
        str | None, Option("--op", metavar="OP", help="Use only this test, or name it.")
    ] = None,
    nodes: Nodes = None,
    gpus_per_node: GpusPerNode = None,
    nics: Nics = None,
    network: Network = None,
    gpu: Gpu = None,
    algorithm: Algorithm = None,
    protocol: Protocol = None,
    settings: Settings = None,
) -> None:
    """Fit a few constants to a machine's logs, for perf and scenarios to use."""
    fit = hetsim.calibrate(
        platform,
        logs,
        op=op,
        gpus_per_node=gpus_per_node,
        algorithm=algorithm,
        protocol=protocol,
        options=platform_options(settings, gpu=gpu, nodes=nodes, nics=nics, network=network),
    )
    fit.save(output)
    print(fit)
