"""Before a run to which nothing will be added, take out what cannot change its rates.

Resource A is *implied* by B if every footprint that uses A uses B too, and takes at least as large
a share of it. A then never fills before B does. The private links of a ring or an incast all are.
"""

import numpy as np

from hetsim.engine.sharing import Sharing

NONE = -1


def prune(sharing: Sharing) -> int:
    """Move the uses of implied resources past `end_use`, and return how many uses are left.

    Only one B is tried for each A, the tightest resource of A's first footprint, so this is linear.
    """
    resources = len(sharing.resource)
    users, by = np.zeros(resources, np.int32), np.full(resources, NONE, np.int32)
    seen_in, strain = np.full(resources, NONE, np.int32), np.zeros(resources)
    for use in range(sharing.uses):
        users[sharing.use[use].resource] += 1
    for f in range(sharing.footprints):
        tightest = NONE
        for use in range(sharing.footprint[f].first_use, sharing.footprint[f].end_use):
            r = sharing.use[use].resource
            seen_in[r] = f
            strain[r] = sharing.use[use].coefficient / sharing.resource[r].capacity
            # The order is total, so that no two resources each give way to the other.
            if (
                tightest == NONE
                or strain[r] > strain[tightest]
                or (
                    strain[r] == strain[tightest]
                    and (
                        users[r] > users[tightest] or (users[r] == users[tightest] and r < tightest)
                    )
                )
            ):
                tightest = r
        for use in range(sharing.footprint[f].first_use, sharing.footprint[f].end_use):
            r = sharing.use[use].resource
            if by[r] == NONE:
                by[r] = tightest
            elif seen_in[by[r]] != f or strain[by[r]] < strain[r]:
                by[r] = r
    left = 0
    for f in range(sharing.footprints):
        end = sharing.footprint[f].first_use
        for use in range(end, sharing.footprint[f].end_use):
            r, coefficient = sharing.use[use].resource, sharing.use[use].coefficient
            if by[r] == r:
                sharing.use[use] = sharing.use[end]
                sharing.use[end].resource = r
                sharing.use[end].coefficient = coefficient
                end += 1
        sharing.footprint[f].end_use = end
        left += end - sharing.footprint[f].first_use
    return left
