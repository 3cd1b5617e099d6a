"""Long lists of step ids. Those of flow tables stay in Arrow, and never become Python strings."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hetsim.arrays import Ints

if TYPE_CHECKING:
    import pyarrow as pa


class Names:
    def __init__(self, parts: Sequence[Any] = ()) -> None:
        """Each part is a list of strings or a chunked Arrow array of them."""
        self.parts = [part for part in parts if len(part)]

    def __add__(self, other: "Names") -> "Names":
        return Names([*self.parts, *other.parts])

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __getitem__(self, index: int) -> str:
        for part in self.parts:
            if index < len(part):
                return str(part[int(index)])
            index -= len(part)
        raise IndexError(index)

    def __iter__(self) -> Iterator[str]:
        for part in self.parts:
            yield from part if isinstance(part, list) else part.to_pylist()

    def take(self, positions: Ints) -> list[str]:
        if len(positions) < 100:
            return [self[position] for position in positions.tolist()]
        return self.to_arrow().take(positions).to_pylist()

    def to_arrow(self) -> "pa.ChunkedArray":
        import pyarrow as pa

        chunks: list[pa.Array] = []
        for part in self.parts:
            chunks += [pa.array(part, pa.string())] if isinstance(part, list) else part.chunks
        return pa.chunked_array(chunks, pa.string())

    def codes(self) -> Ints:
        """Number the distinct names in order of first appearance, and give each name's number."""
        if all(isinstance(part, list) for part in self.parts):
            numbers: dict[str, int] = {}
            return np.array([numbers.setdefault(name, len(numbers)) for name in self], np.int32)
        chunks = self.to_arrow().dictionary_encode().chunks
        return np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
