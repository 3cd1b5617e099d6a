"""The manual's examples, run page by page in a folder of their own."""

import re
import shlex
from pathlib import Path

import pytest

import hetsim

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, write, cli):
    text, names = page.read_text(encoding="utf-8"), {}
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], target
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        named = re.match(r"(?:#|<!--) (\S+\.\w+)(?: -->)?\n", block)
        path = write(named[1], block[named.end() :]) if named else write("example.yaml", block)
        if language == "yaml" and not block.partition("\n")[2].startswith("scenario:"):
            assert hetsim.run(path).makespan > 0
        elif language == "python":
            exec(block, names)
        elif language == "console":
            for command, shown in re.findall(r"^\$ hetsim (.*)\n((?:[^$].*\n)*)", block, re.M):
                printed = cli(*shlex.split(command)).stdout
                for line in shown.splitlines():
                    pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
                    assert re.search(pattern, printed), f"{line!r} is not in:\n{printed}"
