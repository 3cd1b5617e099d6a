"""The life of an activity."""

from enum import IntEnum


class State(IntEnum):
    WAITING = 0
    LATENT = 1
    RUNNING = 2
    ENDED = 3
    FAILED = 4
