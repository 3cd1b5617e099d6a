"""Flow tables: CSV files with a transfer on each row."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from pathlib import Path
from string import ascii_letters

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hetsim import files
from hetsim.arrays import Floats, Ints
from hetsim.errors import InputError, ItemError, Location, closest, quoted
from hetsim.texts.texts import Texts
from hetsim.units import LARGEST, SIZE, SMALLEST, TIME, Dimension

MAX_BYTES = 8 << 30
REQUIRED = ("id", "src", "dst", "size")
COLUMNS = (*REQUIRED, "at", "after")
# Leaving out a column with one of these names would silently change the times.
_SYNONYMS = dict.fromkeys(
    ("start", "start_time", "time", "arrival", "begin", "delay", "timestamp"), "at"
)
_SYNONYMS |= dict.fromkeys(
    ("deps", "depends", "depends_on", "dependencies", "needs", "parent", "parents", "predecessors"),
    "after",
)
_HEADER_WITHIN = 1 << 16


class FlowTable:
    """Errors in a row are `ItemError`s, which `locate` turns into lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header_line, self.delimiter, self.names = _find_header(path)
        self._plain: dict[str, Floats] = {}
        try:
            table = self._read_plain()
        except pa.ArrowInvalid:
            try:
                table = self._read_regular({})
            except pa.ArrowInvalid:
                table = self._read_irregular()
        if table["id"].null_count:  # Rows of nothing but separators.
            table = table.filter(
                reduce(np.logical_or, (np.array(c.is_valid()) for c in table.columns))
            )
        self.table = table

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def _read_plain(self) -> pa.Table:
        """Bare numbers are read as the file is, and need no `pyarrow.compute`, a slow import."""
        hosts = pa.dictionary(pa.int32(), pa.string())
        table = self._read_regular(
            {"src": hosts, "dst": hosts, "size": pa.int64(), "at": pa.float64()}
        )
        numbers = {name: _numbers(table[name]) for name in {"size", "at"} & {*self.names}}
        if table["id"].null_count or not all(map(_in_range, numbers.values())):
            raise pa.ArrowInvalid
        self._plain = numbers
        return table

    def _read_regular(self, types: dict[str, pa.DataType]) -> pa.Table:
        names = [name if name in COLUMNS else str(i) for i, name in enumerate(self.names)]
        table = pyarrow.csv.read_csv(
            pa.OSFile(str(self.path)),
            pyarrow.csv.ReadOptions(skip_rows=self.header_line, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()) | types,
                null_values=["", *(" " * n for n in range(1, 9))],
                strings_can_be_null=True,
            ),
        )
        # Arrow takes a comment for a row, and lets an open quote swallow the rows below it.
        swallowed = any("\n" in str(chunk[-1]) for chunk in table[-1].chunks if len(chunk))
        firsts = [getattr(chunk, "dictionary", chunk) for chunk in table[0].chunks]
        texts = [
            c for c in firsts if c.type == pa.string() and b"#" in bytes(c.buffers()[2] or b"")
        ]
        if swallowed or Texts.of_arrow(texts).begins_with(b"#"):
            raise pa.ArrowInvalid
        return table.select([name for name in names if name in COLUMNS])

    def _read_irregular(self) -> pa.Table:
        """Tables typed by hand leave out trailing cells and have comments."""
        rows = [cells for _, cells in self._rows()]
        kept = {name: i for i, name in enumerate(self.names) if name in COLUMNS}
        return pa.table(
            {name: pa.array([r[i] or None for r in rows], pa.string()) for name, i in kept.items()}
        )

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        lines = _lines(files.decode(files.read_bytes(self.path, MAX_BYTES), self.path))
        body = islice(lines, self.header_line, None)
        reader = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        width = len(self.names)
        kept = [i for i, name in enumerate(self.names) if name in COLUMNS]
        line = self.header_line + 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row] + [""] * (width - len(row))
                if any(cells[i] for i in kept) and not _is_comment(cells):
                    if any(cells[width:]):
                        cause = f"the row has {len(row)} cells and the header {width}"
                        remedy = "Separate the ids in `after` by spaces, and group no digits."
                        raise InputError(cause, remedy, Location(self.path, line))
                    yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            where = Location(self.path, line)
            raise InputError(f"broken CSV: {error}", "Check the quotes.", where) from None

    def release(self) -> Callable[[int], Location]:
        """Free the cells, and keep only the means to find a row's line."""
        del self.table, self._plain
        return self.locate

    def locate(self, row: int) -> Location:
        return Location(self.path, next(islice(self._rows(), row, None), (None,))[0])

    def _filled(self, name: str) -> pa.ChunkedArray:
        column = self.table[name]
        if column.null_count:
            row = int(np.argmax(column.is_null()))
            raise ItemError(row, f"the {name} is empty", "Fill it in, or remove the row.")
        return column

    def ids(self) -> Texts:
        ids = Texts.of_arrow(self._filled("id").chunks)
        ids.trim()
        return ids

    def hosts(self, name: str) -> tuple[list[str], Ints]:
        """The distinct names in a column, and which of them each row has."""
        return _distinct(self._filled(name))

    def sizes(self) -> Floats:
        column = self._filled("size")
        return self._plain["size"] if self._plain else self._quantities(column, SIZE)

    def times(self) -> Floats:
        if "at" not in self.names:
            return np.zeros(len(self))
        return self._plain["at"] if self._plain else self._quantities(self.table["at"], TIME)

    def _quantities(self, column: pa.ChunkedArray, kind: Dimension) -> Floats:
        for read in (_bare, _with_units):
            with suppress(pa.ArrowInvalid, InputError):
                if _in_range(values := read(column, kind)):
                    return values
        texts, codes = _distinct(column.fill_null("0"))
        values = np.empty(len(texts))
        for code, text in enumerate(texts):
            try:
                if kind is SIZE and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
                    remedy = f"Write {text.replace('.', '')}, or give a unit."
                    raise InputError(f"the size {quoted(text)} is ambiguous", remedy)
                values[code] = kind.parse(text or 0 if kind is TIME else text)
            except InputError as error:
                raise ItemError(int((codes == code).argmax()), error.cause, error.remedy) from None
        return values[codes]

    def predecessors(self) -> tuple[Ints, Texts]:
        """Every id in the `after` column, and the row that it stands in."""
        return Texts.of_arrow(self.table["after"].chunks if "after" in self.names else []).words()


def _values(array: pa.Array, kind: type) -> np.ndarray:
    """With 0 for null. Arrow's own conversions import pandas wherever that is installed."""
    valid, data = array.buffers()
    own = slice(array.offset, array.offset + len(array))
    values: np.ndarray = np.frombuffer(data or b"", kind)[own]
    if array.null_count:
        return np.where(
            np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[own], values, 0
        )
    return values


def _numbers(column: pa.ChunkedArray) -> Floats:
    kind = np.int64 if column.type == pa.int64() else np.float64
    return np.concatenate([[], *(_values(chunk, kind) for chunk in column.chunks)])


def _in_range(values: Floats) -> bool:
    return bool(((values >= SMALLEST) & (values <= LARGEST) | (values == 0)).all())


def _bare(column: pa.ChunkedArray, kind: Dimension) -> Floats:
    """Sizes must be whole here, since 1.500 could be either of two numbers."""
    return _numbers(column.cast(pa.int64() if kind is SIZE else pa.float64()))


def _with_units(column: pa.ChunkedArray, kind: Dimension) -> Floats:
    import pyarrow.compute as pc

    column = pc.ascii_trim_whitespace(column.fill_null("0"))
    digits = pc.ascii_rtrim(column, ascii_letters + " ")
    values: Floats = digits.cast(pa.float64()).to_numpy().copy()
    units, codes = _distinct(pc.ascii_ltrim(column, "0123456789.+-"))
    for code, unit in enumerate(units):
        values[codes == code] = kind.convert(values[codes == code], unit)
        if kind is SIZE and not unit:
            _bare(digits.filter(codes == code), kind)
    return values


def _is_comment(cells: list[str]) -> bool:
    """An id may begin with #, as in #12."""
    return cells[0].startswith("# ") or (cells[0].startswith("#") and not any(cells[1:]))


def _distinct(column: pa.ChunkedArray) -> tuple[list[str], Ints]:
    encoded = (
        column.dictionary_encode() if column.type == pa.string() else column
    ).combine_chunks()
    return [text.strip() for text in encoded.dictionary.to_pylist()], _values(
        encoded.indices, np.int32
    )


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _find_header(path: Path) -> tuple[int, str, list[str]]:
    """The header's line, its separator and its names. A title may stand above it."""
    head = files.read_bytes(path, MAX_BYTES, _HEADER_WITHIN)
    if len(head) == _HEADER_WITHIN:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
    best: tuple[int, str, list[str]] = 1, ",", []
    for number, line in enumerate(islice(_lines(files.decode(head, path)), 100), 1):
        for delimiter in ",;\t|":
            names = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            if len(set(names) & set(COLUMNS)) > len(set(best[2]) & set(COLUMNS)):
                best = number, delimiter, names
        if set(REQUIRED) <= set(best[2]):
            break
    _check_header(best[2], Location(path, best[0]))
    return best


def _check_header(names: list[str], where: Location) -> None:
    absent = [name for name in COLUMNS if name not in names]
    for name in names:
        if name in COLUMNS and names.count(name) > 1:
            raise InputError(f"there are two columns {quoted(name)}", "Keep one.", where)
        stem = re.split(r"[^a-z]", name)[0]
        meant = stem if stem in absent else _SYNONYMS.get(name) or closest(name, absent, 0.75)
        if name not in COLUMNS and meant in absent:
            raise InputError(f"unknown column {quoted(name)}", f"Did you mean {meant!r}?", where)
    if missing := [name for name in REQUIRED if name in absent]:
        cause = f"there is no column {quoted(missing[0])}" if names else "there is no header"
        raise InputError(cause, "Begin with id,src,dst,size and optionally at,after.", where)
