"""A result's steps as an Arrow table, and tables as CSV."""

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


def named(codes: Ints, names: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes == NONE), names)


def arrow_table(result: "Result") -> pa.Table:
    columns, hosts = result.columns, pa.array(result.hosts, pa.string())
    sizeless = np.isin(columns.kind, SIZELESS)
    size = np.where(sizeless, 0.0, columns.amount)
    whole = size.max(initial=0) < 2**63 and (size == np.floor(size)).all()
    return pa.table(
        {
            "id": columns.ids.to_arrow(),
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


def write_csv(table: pa.Table, path: files.FilePath) -> None:
    style = "none"
    for place, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type):
            codes = column.combine_chunks()
            names, quote = as_text(pa.chunked_array([codes.dictionary]))
            column = pa.DictionaryArray.from_arrays(
                codes.indices, names.combine_chunks(), safe=False
            )
        elif pa.types.is_string(column.type):
            column, quote = as_text(column)
        else:
            continue
        table, style = (
            table.set_column(place, table.column_names[place], column),
            "needed" if quote else style,
        )
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=style)

    def encode(first: int) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(table.slice(first, _BATCH), sink, options)
        return sink.getvalue()

    with files.replacing(path) as file, ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        file.write(",".join(table.column_names).encode() + b"\n")
        file.writelines(pool.map(encode, range(0, len(table), _BATCH)))
