"""JSON files."""

import json
from pathlib import Path
from typing import Any

from hetsim.errors import InputError, Location


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"broken JSON: {getattr(error, 'msg', 'it is nested too deeply or too long')}"
        cause = cause.removesuffix(" starting at").removesuffix(" at")
        where = Location(path, getattr(error, "lineno", 1))
        raise InputError(cause, "Save the program's output again, whole.", where) from None
