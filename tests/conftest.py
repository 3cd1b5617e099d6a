import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import hetsim

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Where studies keep their progress."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder / "hetsim"


@pytest.fixture
def shared():
    if not (SHARED / "corpus").is_dir():
        pytest.skip("the public corpus is not beside the checkout")
    return SHARED


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in a folder of the test's own, which is also the current one."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Path(name)

    return write


@pytest.fixture
def load(write):
    """Load a platform from its XML text."""
    return lambda text, **options: hetsim.load_platform(write("platform.xml", text), **options)


@pytest.fixture
def cli(write):
    def cli(*words, status=0):
        command = [sys.executable, "-m", "hetsim", *map(str, words)]
        environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", env=environment, timeout=120
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return cli
