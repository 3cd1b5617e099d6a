cimport cython
from libc.stdint cimport int8_t, int64_t

from hetsim.heap cimport Heap

cdef double INF, ROUNDING, DRIFT
cdef int NOBODY

@cython.final
cdef class Sharing:
    cdef readonly double[::1] capacity, load
    cdef double[::1] held_level, held_demand, fill_level
    cdef int64_t[::1] closed_in, block
    cdef int[::1] block_size, members, member, member_use
    cdef double[::1] member_demand
    cdef Heap marked
    cdef int64_t sweeps
    cdef readonly int64_t work
    cdef double water
    cdef Py_ssize_t pool_size, changes
    cdef readonly Py_ssize_t footprints, uses
    cdef readonly int[::1] first_use, end_use, resource
    cdef int[::1] count, holder, changed
    cdef readonly double[::1] weight, bound
    cdef double[::1] limit, level
    cdef int8_t[::1] is_changed, stalled
    cdef int[::1] seat
    cdef readonly double[::1] coefficient

    cpdef define(self, const int64_t[::1] offsets, const int[::1] resources, const double[::1] coefficients)
    cpdef redefine(self, Py_ssize_t footprint, const int[::1] resources, const double[::1] coefficients)
    cdef Py_ssize_t _add_uses(self, const int[::1] resources, const double[::1] coefficients) except -1
    cpdef set_terms(self, Py_ssize_t footprint, double weight, double bound)
    @cython.locals(footprint=Py_ssize_t)
    cpdef set_capacity(self, Py_ssize_t resource, double capacity)
    cpdef set_stalled(self, Py_ssize_t footprint, bint stalled)
    cdef int adjust(self, Py_ssize_t footprint, int change) except -1
    cdef inline int _enter(self, Py_ssize_t footprint) except -1
    cdef inline void _unseat(self, Py_ssize_t resource, Py_ssize_t seat) noexcept
    cdef int _widen_block(self, Py_ssize_t resource) except -1
    cdef inline void _copy_seat(self, Py_ssize_t source, Py_ssize_t target) noexcept
    cdef inline void _note_change(self, Py_ssize_t footprint) noexcept
    cdef inline void _mark_fuller(self, Py_ssize_t resource) noexcept
    cdef inline void _mark_emptier(self, Py_ssize_t resource) noexcept
    cdef void settle(self) noexcept
    cdef inline double _find_fill_level(self, Py_ssize_t resource) noexcept
    cdef inline void _hold_at(self, Py_ssize_t resource, double level, bint final) noexcept
    cdef inline void _move(self, Py_ssize_t footprint, double level, Py_ssize_t mover) noexcept
