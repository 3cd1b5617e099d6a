"""A priority queue of integers whose keys can change."""

import numpy as np

from hetsim.arrays import grown

INF = float("inf")


class Heap:
    """An indexed binary heap. Slot 0 is a sentinel, so position 0 means absent."""

    def __init__(self, items: int) -> None:
        self.size = 0
        self.keys = np.full(1, -INF)
        self.items = np.zeros(1, np.int32)
        self.position = np.zeros(0, np.int32)
        self.reserve(items)

    def reserve(self, items: int) -> None:
        """Make room for the items 0 to `items` - 1."""
        self.keys = grown(self.keys, items + 1)
        self.items = grown(self.items, items + 1)
        self.position = grown(self.position, items)

    def least_key(self) -> float:
        return self.keys[1] if self.size else INF

    def put(self, item: int, key: float) -> None:
        slot = self.position[item]
        if slot == 0:
            self.size += 1
            slot = self.size
        self._place(slot, item, key)

    def lower(self, item: int, key: float) -> None:
        """Insert the item, or reduce its key."""
        slot = self.position[item]
        if slot == 0 or key < self.keys[slot]:
            self.put(item, key)

    def pop(self) -> int:
        item = self.items[1]
        self.discard(item)
        return item

    def discard(self, item: int) -> None:
        slot = self.position[item]
        if slot:
            last = self.size
            self.position[item] = 0
            self.size -= 1
            if slot != last:
                self._place(slot, self.items[last], self.keys[last])

    def _place(self, slot: int, item: int, key: float) -> None:
        while key < self.keys[slot >> 1]:
            self._store(slot, self.items[slot >> 1], self.keys[slot >> 1])
            slot >>= 1
        while 2 * slot <= self.size:
            child = 2 * slot
            if child < self.size:
                child += self.keys[child + 1] < self.keys[child]
            if self.keys[child] >= key:
                break
            self._store(slot, self.items[child], self.keys[child])
            slot = child
        self._store(slot, item, key)

    def _store(self, slot: int, item: int, key: float) -> None:
        self.keys[slot] = key
        self.items[slot] = item
        self.position[item] = slot
