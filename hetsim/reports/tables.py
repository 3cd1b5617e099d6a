"""A result as an Arrow table and as CSV."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hetsim import files
from hetsim.arrays import NONE, Ints
from hetsim.reports.text import FORMULA
from hetsim.scenario.steps import KINDS, SIZELESS

if TYPE_CHECKING:
    from hetsim.result import Result

_BATCH = 1 << 15


def arrow_table(result: "Result") -> pa.Table:
    return _table(result, result.columns.ids.to_arrow(), pa.array(result.hosts, pa.string()))


def _table(result: "Result", ids: pa.ChunkedArray, hosts: pa.Array) -> pa.Table:
    def named(codes: Ints, names: pa.Array) -> pa.Array:
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes == NONE), names)

    columns = result.columns
    sizeless = np.isin(columns.kind, SIZELESS)
    size = np.where(sizeless, 0.0, columns.amount)
    whole = size.max(initial=0) < 2**63 and (size == np.floor(size)).all()
    return pa.table(
        {
            "id": ids,
            "kind": named(columns.kind, pa.array(KINDS)),
            "src": named(columns.src, hosts),
            "dst": named(columns.dst, hosts),
            "size": pa.array(size.astype(np.int64) if whole else size, mask=sizeless),
            "start": result.start,
            "end": result.end,
        }
    )


def as_text(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, bool]:
    """Cells that no spreadsheet takes for a formula, and whether any of them needs quotes."""
    content = b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
    if any(mark in content for mark in b"=@\t\r-+"):
        import pyarrow.compute as pc  # Slow to import, and seldom needed.

        first = pc.unique(pc.binary_slice(cells.cast(pa.binary()), 0, 1)).to_pylist()
        if any(byte and byte in b"=@\t\r-+" for byte in first):
            cells = pc.replace_substring_regex(cells, FORMULA, r"'\1")
    return cells, any(mark in content for mark in b',"\r\n;\t')


def write_csv(result: "Result", path: str | os.PathLike[str]) -> None:
    ids, quote_ids = as_text(result.columns.ids.to_arrow())
    hosts, quote_hosts = as_text(pa.chunked_array([result.hosts], pa.string()))
    table = _table(result, ids, hosts.combine_chunks())
    style = "needed" if quote_ids or quote_hosts else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=style)

    def encode(first: int) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(table.slice(first, _BATCH), sink, options)
        return sink.getvalue()

    with files.replacing(path) as file, ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        file.write(",".join(table.column_names).encode() + b"\n")
        file.writelines(pool.map(encode, range(0, len(table), _BATCH)))
