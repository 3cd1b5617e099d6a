"""Against SimGrid's own engine, where it is installed."""

import csv
import io
import random
import shutil
import subprocess
from itertools import permutations
from math import prod
from pathlib import Path

import pytest
from benchmark.measuring import build_simgrid
from test_simgrid_format import VERSION_3

import hetsim
from build import cluster, ends, hosts, link, platform, route, tag, transfer, zone
from hetsim.formats.simgrid.writer import HEAD


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    if not (shutil.which("g++") and Path("/usr/include/simgrid/s4u.hpp").exists()):
        pytest.skip("SimGrid is not installed")
    return build_simgrid(tmp_path_factory.mktemp("simgrid"))


@pytest.fixture
def simgrid(driver, write):
    """The end times of rows (src, dst, size, at)."""

    def simgrid(path, rows):
        lines = (f"f{i},{','.join(map(str, row))},\n" for i, row in enumerate(rows))
        table = write("flows.csv", "id,src,dst,size,at,after\n" + "".join(lines))
        exact = "--cfg=network/optim:Full", "--cfg=surf/precision:1e-15"
        done = subprocess.run(
            [driver, path, table, *exact], capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 0, done.stderr
        return [float(row["end"]) for row in csv.DictReader(io.StringIO(done.stdout))]

    return simgrid


def random_site(rng, name):
    """A zone or a cluster, and a gateway in it."""

    def rates():
        return f"{rng.randint(50, 400)}MBps", f"{rng.randint(5, 900)}us"

    def numbers(count, most=3):
        return [rng.randint(1, most) for _ in range(count)]

    def listed(values):
        return ",".join(map(str, values))

    kind = rng.choice(["FLAT", "FAT_TREE", "TORUS", "DRAGONFLY", "Floyd", "Dijkstra"])
    if kind in ("Floyd", "Dijkstra"):
        members = [f"{name}{i}" for i in range(7)]
        pairs = {(rng.choice(members[:i]), members[i]) for i in range(1, 7) for _ in range(2)}
        links = [link(a + b, *rates()) for a, b in sorted(pairs)]
        routes = [route(a, b, a + b) for a, b in sorted(pairs)]
        return zone(hosts(" ".join(members)), *links, *routes, id=name, routing=kind), members[2]
    options = dict(zip(("bw", "lat"), rates(), strict=True), topology=kind)
    options["sharing_policy"] = rng.choice(["SHARED", "SPLITDUPLEX"])
    if rng.random() < 0.5 and kind != "FAT_TREE":
        options["limiter_link"] = rates()[0]
    if kind == "FLAT":
        sizes = [5]
        options |= dict(zip(("bb_bw", "bb_lat"), rates(), strict=True))
    elif kind == "TORUS":
        sizes = [n + 1 for n in numbers(rng.randint(1, 3), 4)]
        options["topo_parameters"] = listed(sizes)
    elif kind == "FAT_TREE":
        levels = rng.randint(1, 3)
        sizes = [n + 1 for n in numbers(levels)]
        rows = [levels], sizes, numbers(levels, 2), numbers(levels)
        options["topo_parameters"] = ";".join(map(listed, rows))
    else:
        sizes = [*numbers(2), 3, 2]
        options["topo_parameters"] = "".join(f"{n},{rng.randint(1, 3)};" for n in sizes[:3]) + "2"
    return cluster(prod(sizes), name, name, **options), f"{name}1"


@pytest.mark.parametrize("seed", range(40))
def test_random_platforms(simgrid, load, seed):
    rng = random.Random(seed)
    sites = {name: random_site(rng, name) for name in "abc"}
    trunks = [link(a + b + "-trunk", "300MBps", "200us") for a, b in ("ab", "bc", "ac")]
    ways = [
        route(a, b, f"{a}{b}-trunk", "zoneRoute", gw_src=sites[a][1], gw_dst=sites[b][1])
        for a, b in ("ab", "bc", "ac")
    ]
    model = rng.choice(["CM02", "LV08", "SMPI"])
    loaded = load(
        HEAD + platform(zone(*(text for text, _ in sites.values()), *trunks, *ways), model=model)
    )
    rows = [
        (*rng.sample(loaded.hosts, 2), int(10 ** rng.uniform(2, 8)), rng.choice([0, rng.random()]))
        for _ in range(60)
    ]
    ours = ends(loaded, *(transfer(src, dst, size, at=at) for src, dst, size, at in rows))
    assert ours == pytest.approx(simgrid("platform.xml", rows), rel=1e-6)


def check_export(simgrid, loaded, pairs):
    """Each transfer runs alone, a second after the last."""
    hetsim.export_platform(loaded, "exported.xml")
    rows = [(src, dst, 10**7, second) for second, (src, dst) in enumerate(pairs)]
    steps = [transfer(src, dst, size, at=at) for src, dst, size, at in rows]
    ours, back = (ends(p, *steps) for p in (loaded, hetsim.load_platform("exported.xml")))
    theirs = simgrid("exported.xml", rows)
    assert back == pytest.approx(ours, rel=1e-12)
    assert [end - at for at, end in enumerate(ours)] == pytest.approx(
        [end - at for at, end in enumerate(theirs)], rel=1e-6
    )


@pytest.mark.parametrize("name", ["rome-8x-mi100", "mi300a-4x"])
@pytest.mark.parametrize("options", [{}, {"nodes": 2}])
def test_export_of_the_founding_machines(simgrid, shared, name, options):
    loaded = hetsim.load_platform(shared / f"corpus/founding/{name}.xml", **options)
    check_export(simgrid, loaded, permutations(loaded.gpus, 2))


def test_export_of_a_cluster(simgrid):
    loaded = hetsim.load_platform("h100-nvswitch-8", nodes=2, fabric="leaf-spine")
    check_export(simgrid, loaded, permutations(loaded.gpus, 2))


def test_export_of_old_and_loose_simgrid_files(simgrid, load, write):
    check_export(simgrid, load(VERSION_3), ["ab", "ba"])
    write("on.txt", "0 1\n")
    write("slow.txt", "0.9 5e7\n")
    links = tag("link", id="l", bandwidth="1 Gb/s", bandwidth_file="slow.txt"), link("m")
    twice = route("a", "b", "l m", symmetrical="no"), route("b", "a", "m l"), route("a", "a", "m")
    check_export(
        simgrid,
        load(platform(zone(*twice, hosts("a b", state_file="on.txt"), *links), model="raw")),
        ["ab", "ba", "aa"],
    )
    torus = cluster(4, topology="torus", topo_parameters="2,2")
    check_export(simgrid, load(platform(torus)), [("n0", "n3")])
