"""Finished points, kept until their study is complete so that an interrupted one can resume."""

import json
import os
from contextlib import suppress
from pathlib import Path

from hetsim.errors import InputError
from hetsim.study.evaluation import Outcome


class Journal:
    def __init__(self, fingerprint: str) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.path = cache / "hetsim" / f"{fingerprint}.jsonl"
        self.earlier: dict[str, Outcome] = {}
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._file = self.path.open("a+b", buffering=0)
        except OSError as error:
            cause = f"cannot keep the study's progress in {self.path.parent}: {error.strerror}"
            raise InputError(cause, "Set XDG_CACHE_HOME to a folder that you can write.") from None
        self._file.seek(0)
        for line in self._file.readall().splitlines():
            with suppress(ValueError):  # A kill can cut the last line short.
                self.earlier.update(json.loads(line))

    def record(self, point: str, outcome: Outcome) -> None:
        self._file.write(b"\n" + json.dumps({point: outcome}).encode())

    def close(self, complete: bool) -> None:
        empty = not self._file.tell()
        self._file.close()
        if complete or empty:
            self.path.unlink(missing_ok=True)
