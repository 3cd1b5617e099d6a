"""Weighted max-min fair rates, re-solved only where they change.

A *footprint* says what an activity uses: resources with a coefficient each, a weight and a bound.
Activities with one footprint get one rate, so they are one variable here, with a count.

A footprint's *level* is its rate ÷ its weight. The rates are max-min fair exactly when no resource
is overfull and each footprint is at its own limit or is *held* by a full resource on which no level
is higher. Any change marks the resources where that may have stopped being true.

`settle` sweeps a water level upwards over the marked resources. All levels under the water are
final, and a resource's key is a lower bound on the level at which it next does one of two things:

- At its old level, a resource with new room *raises* the footprints it holds. That is provisional,
  and can only overfill other resources.
- At the level that fills it, a resource *lowers* every member above that level, and closes.

A lowered footprint is at the water and is held by a closed resource, so it never moves again. Only
a lowering makes room for a further raise. The sweep therefore ends after at most one lowering per
footprint.
"""

import numpy as np

from hetsim.arrays import Floats, Ints, grown
from hetsim.heap import Heap

INF = float("inf")
ROUNDING = 2.0**-50  # Relative differences this small are not differences.
DRIFT = 2.0**-30  # More than a running sum of loads can stray, relative to the capacity.
NOBODY = -1


class Sharing:
    def __init__(self, capacity: Floats) -> None:
        resources = len(capacity)
        self.capacity = np.array(capacity, np.float64)
        self.load = np.zeros(resources)
        self.held_level = np.full(resources, INF)  # Infinite while it holds nobody.
        self.held_demand = np.zeros(resources)  # At most the demand of those it holds.
        self.fill_level = np.zeros(resources)  # Negative when out of date.
        self.closed_in = np.zeros(resources, np.int64)
        self.marked = Heap(resources)
        self.sweeps = 0
        self.water = 0.0
        self.work = 0

        # Each resource lists its running footprints in a block of one pool.
        self.block = np.zeros(resources, np.int64)
        self.block_size = np.zeros(resources, np.int32)
        self.members = np.zeros(resources, np.int32)
        self.pool_size = 0
        self.member = np.zeros(0, np.int32)
        self.member_use = np.zeros(0, np.int32)
        self.member_demand = np.zeros(0)  # Load per unit of level.

        self.footprints = 0
        self.first_use = np.zeros(0, np.int32)
        self.end_use = np.zeros(0, np.int32)
        self.weight = np.zeros(0)
        self.bound = np.zeros(0)
        self.stalled = np.zeros(0, np.int8)
        self.limit = np.zeros(0)
        self.level = np.zeros(0)
        self.count = np.zeros(0, np.int32)
        self.holder = np.zeros(0, np.int32)
        self.is_changed = np.zeros(0, np.int8)
        self.changed = np.zeros(0, np.int32)
        self.changes = 0

        # A use is one resource of one footprint.
        self.uses = 0
        self.resource = np.zeros(0, np.int32)
        self.coefficient = np.zeros(0)
        self.seat = np.zeros(0, np.int32)  # Its place in the resource's block.

    def reserve(self, footprints: int) -> None:
        self.first_use = grown(self.first_use, footprints)
        self.end_use = grown(self.end_use, footprints)
        self.weight = grown(self.weight, footprints)
        self.bound = grown(self.bound, footprints)
        self.stalled = grown(self.stalled, footprints)
        self.limit = grown(self.limit, footprints)
        self.level = grown(self.level, footprints)
        self.count = grown(self.count, footprints)
        self.holder = grown(self.holder, footprints)
        self.is_changed = grown(self.is_changed, footprints)
        self.changed = grown(self.changed, footprints)

    def define(self, offsets: Ints, resources: Ints, coefficients: Floats) -> None:
        """Append footprints, for which there must be room."""
        first = self._add_uses(resources, coefficients)
        for i in range(len(offsets) - 1):
            self.first_use[self.footprints] = first + offsets[i]
            self.end_use[self.footprints] = first + offsets[i + 1]
            self.footprints += 1

    def redefine(self, footprint: int, resources: Ints, coefficients: Floats) -> None:
        count = self.count[footprint]
        if count:
            self.adjust(footprint, -count)
        self.first_use[footprint] = self._add_uses(resources, coefficients)
        self.end_use[footprint] = self.uses
        if count:
            self.adjust(footprint, count)

    def _add_uses(self, resources: Ints, coefficients: Floats) -> int:
        first = self.uses
        self.uses += len(resources)
        if self.uses > len(self.resource):
            self.resource = grown(self.resource, self.uses + first)
            self.coefficient = grown(self.coefficient, self.uses + first)
            self.seat = grown(self.seat, self.uses + first)
        for i in range(len(resources)):
            self.resource[first + i] = resources[i]
            self.coefficient[first + i] = coefficients[i]
        return first

    def set_terms(self, footprint: int, weight: float, bound: float) -> None:
        count = self.count[footprint]
        if count:
            self.adjust(footprint, -count)
        self.weight[footprint] = weight
        self.bound[footprint] = bound
        if count:
            self.adjust(footprint, count)

    def set_stalled(self, footprint: int, stalled: bool) -> None:
        self.stalled[footprint] = stalled
        self.set_terms(footprint, self.weight[footprint], self.bound[footprint])

    def set_capacity(self, resource: int, capacity: float) -> None:
        self.capacity[resource] = capacity
        # Limits depend on capacities, so the members enter afresh.
        first = self.block[resource]
        for footprint in list(self.member[first : first + self.members[resource]]):
            self.set_terms(footprint, self.weight[footprint], self.bound[footprint])

    def adjust(self, footprint: int, change: int) -> int:
        """Change the number of running activities that have this footprint."""
        if self.count[footprint] == 0:
            self._enter(footprint)
        self.count[footprint] += change
        count = self.count[footprint]
        weight = self.weight[footprint]
        if change < 0 and self.holder[footprint] != NOBODY:
            self.held_demand[self.holder[footprint]] = 0.0
        rate = change * weight * self.level[footprint]
        for use in range(self.first_use[footprint], self.end_use[footprint]):
            resource = self.resource[use]
            seat = self.block[resource] + self.seat[use]
            self.member_demand[seat] = count * weight * self.coefficient[use]
            self.load[resource] += rate * self.coefficient[use]
            if count == 0:
                self._unseat(resource, seat)
            if change > 0:
                self._mark_fuller(resource)
            else:
                self._mark_emptier(resource)
        self.work += 1 + self.end_use[footprint] - self.first_use[footprint]
        self._note_change(footprint)
        return 0

    def _enter(self, footprint: int) -> int:
        """Seat a footprint at its resources, at the highest level that they all allow."""
        fastest = 0.0 if self.stalled[footprint] else self.bound[footprint]
        level = INF
        holder = NOBODY
        for use in range(self.first_use[footprint], self.end_use[footprint]):
            resource = self.resource[use]
            if self.members[resource] == self.block_size[resource]:
                self._widen_block(resource)
            seat = self.block[resource] + self.members[resource]
            self.member[seat] = footprint
            self.member_use[seat] = use
            self.seat[use] = self.members[resource]
            self.members[resource] += 1
            fastest = min(fastest, self.capacity[resource] / self.coefficient[use])
            if self.held_level[resource] < level:
                level = self.held_level[resource]
                holder = resource
        limit = fastest / self.weight[footprint]
        self.limit[footprint] = limit
        self.level[footprint] = min(level, limit)
        self.holder[footprint] = holder if level < limit else NOBODY
        return 0

    def _unseat(self, resource: int, seat: int) -> None:
        self.members[resource] -= 1
        last = self.block[resource] + self.members[resource]
        self._copy_seat(last, seat)
        self.seat[self.member_use[seat]] = seat - self.block[resource]
        if self.members[resource] == 0:
            self.load[resource] = 0.0
            self.held_level[resource] = INF
            self.held_demand[resource] = 0.0

    def _widen_block(self, resource: int) -> int:
        size = max(2, 2 * self.block_size[resource])
        if self.pool_size + size > len(self.member):
            room = 2 * (self.pool_size + size)
            self.member = grown(self.member, room)
            self.member_use = grown(self.member_use, room)
            self.member_demand = grown(self.member_demand, room)
        for i in range(self.members[resource]):
            self._copy_seat(self.block[resource] + i, self.pool_size + i)
        self.block[resource] = self.pool_size
        self.block_size[resource] = size
        self.pool_size += size
        return 0

    def _copy_seat(self, source: int, target: int) -> None:
        self.member[target] = self.member[source]
        self.member_use[target] = self.member_use[source]
        self.member_demand[target] = self.member_demand[source]

    def _note_change(self, footprint: int) -> None:
        if not self.is_changed[footprint]:
            self.is_changed[footprint] = 1
            self.changed[self.changes] = footprint
            self.changes += 1

    def _mark_fuller(self, resource: int) -> None:
        self.fill_level[resource] = -1.0
        capacity = self.capacity[resource]
        excess = self.load[resource] - capacity
        if self.held_level[resource] < INF:
            key = self.water
            if self.held_demand[resource] > 0:
                # Those it holds could shed all the excess by falling this far.
                fall = (max(excess, 0.0) + DRIFT * capacity) / self.held_demand[resource]
                key = max(key, self.held_level[resource] - fall)
            self.marked.lower(resource, key)
        elif excess > ROUNDING * capacity:
            self.marked.lower(resource, self.water)

    def _mark_emptier(self, resource: int) -> None:
        self.fill_level[resource] = -1.0
        if self.held_level[resource] < INF:
            self.marked.lower(resource, self.held_level[resource])

    def settle(self) -> None:
        """Make the rates fair again, and list in `changed` the footprints that may have moved."""
        self.sweeps += 1
        while self.marked.size:
            self.water = max(self.water, self.marked.least_key())
            resource = self.marked.pop()
            if self.fill_level[resource] < 0:
                self.fill_level[resource] = self._find_fill_level(resource)
            old = self.held_level[resource]
            new = max(self.fill_level[resource], self.water)
            if self.closed_in[resource] == self.sweeps or (
                old * (1 - ROUNDING) <= new <= old * (1 + ROUNDING)
            ):
                new = old
            due = min(old, new)
            if due == INF:
                continue
            if due > self.marked.least_key():
                self.marked.put(resource, due)
                continue
            self.water = max(self.water, due)
            self._hold_at(resource, new, new <= old)
        self.water = 0.0

    def _find_fill_level(self, resource: int) -> float:
        """The level L at which Σ demand × min(cap, L) is the capacity; infinite if there is room.

        The sum is concave in L, so from its second step Newton's method only rises, to the root.
        """
        first = self.block[resource]
        guess = self.held_level[resource]
        rising = False
        while True:
            self.work += self.members[resource]
            load = capped_load = free_demand = highest_capped = 0.0
            lowest_free = INF
            for seat in range(first, first + self.members[resource]):
                footprint = self.member[seat]
                demand = self.member_demand[seat]
                cap = self.level[footprint]
                load += demand * cap
                if self.holder[footprint] == resource:
                    cap = self.limit[footprint]
                if cap < guess:
                    capped_load += demand * cap
                    highest_capped = max(highest_capped, cap)
                else:
                    free_demand += demand
                    lowest_free = min(lowest_free, cap)
            self.load[resource] = load  # Running sums drift when weights are far apart.
            room = self.capacity[resource] - capped_load
            if free_demand == 0:
                if rising or room >= -ROUNDING * self.capacity[resource]:
                    return INF
                guess = highest_capped
                continue
            level = max(room / free_demand, 0.0)
            if highest_capped <= level <= lowest_free:
                return level
            if rising and level <= guess:
                return guess
            guess = level
            rising = True

    def _hold_at(self, resource: int, level: float, final: bool) -> None:
        """Move those it holds to `level`. Only a final move also lowers the other members."""
        first = self.block[resource]
        load = held_demand = 0.0
        exceeded = False
        for seat in range(first, first + self.members[resource]):
            footprint = self.member[seat]
            holder = self.holder[footprint]
            if holder == resource or (final and self.level[footprint] > level):
                if holder != NOBODY:
                    self.held_demand[holder] = 0.0
                if level < self.limit[footprint]:
                    self.holder[footprint] = resource
                    held_demand += self.member_demand[seat]
                else:
                    self.holder[footprint] = NOBODY
                self._move(footprint, min(level, self.limit[footprint]), resource)
            elif self.level[footprint] > level:
                exceeded = True
            load += self.member_demand[seat] * self.level[footprint]
        self.load[resource] = load
        self.held_demand[resource] = held_demand
        self.held_level[resource] = level if held_demand > 0 else INF
        if exceeded:
            self.marked.put(resource, level)
        elif final and held_demand > 0:
            self.closed_in[resource] = self.sweeps

    def _move(self, footprint: int, level: float, mover: int) -> None:
        rise = level - self.level[footprint]
        if rise == 0:
            return
        self.level[footprint] = level
        rate = rise * self.weight[footprint] * self.count[footprint]
        for use in range(self.first_use[footprint], self.end_use[footprint]):
            resource = self.resource[use]
            if resource != mover:
                self.load[resource] += rate * self.coefficient[use]
                if rise > 0:
                    self._mark_fuller(resource)
                else:
                    self._mark_emptier(resource)
        self.work += self.end_use[footprint] - self.first_use[footprint]
        self._note_change(footprint)
