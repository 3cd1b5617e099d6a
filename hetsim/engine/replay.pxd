cimport cython
from libc.stdint cimport int8_t, int64_t

from hetsim.engine.sharing cimport Sharing

cdef double INF, FULL
cdef int NOBODY, UNSEEN

@cython.final
cdef class Replay:
    cdef Sharing sharing
    cdef readonly double now
    cdef readonly Py_ssize_t spells
    cdef Py_ssize_t next, bin
    cdef readonly double[:, ::1] done
    cdef readonly double[::1] width, busy, full, spell_time
    cdef readonly int[::1] spell_footprint, spell_holder
    cdef readonly int8_t[::1] spell_stopped
    cdef double[::1] edges, times, load, since
    cdef int[::1] row, events, first_use, end_use, holder
    cdef int8_t[::1] is_full, stopped

    cpdef advance(self, double until, int64_t effort)
    cpdef close(self)
    @cython.locals(narrowest=int, holder=int, fastest=double, stopped=bint)
    cdef inline int _note(self, Py_ssize_t footprint) except -1
    cdef inline int _add_spell(self, Py_ssize_t footprint) except -1
    @cython.locals(since=double, load=double, until=double, width=double)
    cdef inline void _book(self, Py_ssize_t resource) noexcept

@cython.locals(work=double[::1], total=double[::1])
cpdef total_work(Sharing sharing, const int[::1] footprint, const double[::1] amount)
@cython.locals(found=int[::1], count=Py_ssize_t)
cpdef chain(Py_ssize_t last, const int[::1] cause, const double[::1] end, double since)
