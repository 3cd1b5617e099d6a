"""Cases whose times SimGrid 4.1 gave. Where it has a defect, the test has the right time."""

import pytest

import hetsim
from build import (
    cluster,
    compute,
    ends,
    hosts,
    link,
    platform,
    route,
    tag,
    transfer,
    two_hosts,
    zone,
)


def same(times):
    return pytest.approx(times, rel=1e-9)


def pair(*parts, **settings):
    return platform(zone(hosts("a b"), *parts), **settings)


TWICE = route("a", "b", "l l")
FAR = link("l", latency="100ms"), route("a", "b", "l")
LONE = {
    "LV08: 0.01301 + 1.05 / 0.97": (two_hosts(), 1e8, 1.0954842268),
    "CM02": (two_hosts(model="CM02"), 1e8, 1.051),
    "raw": (two_hosts(model="raw"), 1e8, 1.001),
    "split duplex": (
        pair(link("l", sharing_policy="SPLITDUPLEX"), route("a", "b", "l:UP")),
        1e8,
        1.0439378351,
    ),
    "no way back": (pair(link("l"), route("a", "b", "l", symmetrical="NO")), 1e8, 1.0439378351),
    "TCP window": (pair(*FAR), 1e8, 6.2168469918),
    "no TCP window": (pair(*FAR, TCP_gamma=-1), 1e8, 2.3834742268),
    "link twice": (pair(link("l"), TWICE), 1e8, 2.1909684536),
    "link twice, raw": (pair(link("l"), TWICE, model="raw"), 1e8, 2.002),
    "fat pipe twice": (pair(link("l", sharing_policy="FATPIPE"), TWICE), 1e8, 1.0569478351),
    "no bytes": (two_hosts(), 0, 0.01301),
    "SMPI, 0": (two_hosts(model="SMPI"), 0, 0.001),
    "SMPI, 257": (two_hosts(model="SMPI"), 257, 0.00201799293211),
    "SMPI, 258": (two_hosts(model="SMPI"), 258, 0.00196142213799),
    "SMPI, 65473": (two_hosts(model="SMPI"), 65473, 0.0123744077866),
}


@pytest.mark.parametrize("case", LONE)
def test_one_transfer(load, case):
    text, size, end = LONE[case]
    assert ends(load(text), transfer("a", "b", size)) == same([end])


def test_loopback(load):
    assert ends(load(two_hosts()), transfer("a", "a")) == same([0.0103092783505])


@pytest.mark.parametrize(
    ("model", "latencies", "policy", "times"),
    [
        ("raw", ("1ms", "3ms"), "SHARED", [1.3336666667, 2.001]),
        ("LV08", ("1ms", "3ms"), "SHARED", [1.4969572488, 2.1779584536]),
        ("raw", ("0", "1ms"), "SHARED", [2.0, 1.002]),
        ("raw", ("1ms", "3ms"), "FATPIPE", [1.001, 1.003]),  # SimGrid's rounding gives 1.668.
        ("raw", ("0.3ms", "0.9ms"), "FATPIPE", [1.0003, 1.0009]),
    ],
)
def test_shares_go_by_latency(load, model, latencies, policy, times):
    parts = [hosts("a b c"), link("common", latency="0s", sharing_policy=policy)]
    for name, latency in zip("ab", latencies, strict=True):
        parts += [link(name, "1GBps", latency), route(name, "c", f"{name} common")]
    loaded = load(platform(zone(*parts), model=model))
    assert ends(loaded, transfer("a", "c"), transfer("b", "c")) == same(times)


def test_flat_cluster(load):
    with_backbone = load(platform(cluster(2, bb_bw="1GBps", bb_lat="2ms")))
    assert ends(with_backbone, transfer("n0", "n1")) == same([1.0829678351])
    assert ends(load(platform(cluster(2))), transfer("n0", "n0")) == same([1.1084942268])


def test_peers(load):
    rates = {"speed": "1Gf", "bw_out": "50MBps", "bw_in": "100MBps"}
    peers = [
        tag("peer", id=n, coordinates=at, **rates) for n, at in (("a", "0 0 1"), ("b", "3 4 2"))
    ]
    assert ends(load(platform(zone(*peers, routing="Vivaldi"))), transfer("a", "b")) == same(
        [2.1659356701]
    )


# SimGrid gives 1 s for the last two: it keeps a running flow's old bound, and its old rate at zero.
@pytest.mark.parametrize(
    ("profile", "end"), [("0.5 5e7", 1.5), ("0.5 2e8", 0.75), ("0.5 0\n0.7 1e8", 1.2)]
)
def test_bandwidth_profile(load, write, profile, end):
    write("bandwidth.txt", profile)
    varying = link("l", latency="0", bandwidth_file="bandwidth.txt")
    assert ends(load(pair(varying, route("a", "b", "l"), model="raw")), transfer("a", "b")) == same(
        [end]
    )


def test_flows_that_start_together_overfill_nothing(load):
    """SimGrid's default lazy update gives 2.088."""
    steps = transfer("n3", "n2", 2e8), transfer("n0", "n1", at=0.5), transfer("n0", "n2", at=0.5)
    assert ends(load(platform(cluster(4))), *steps)[0] == same(3.1188035052)


def test_cores(load):
    steps = compute("a", 1e9), compute("a", 1e9), compute("a", 2e9)
    assert ends(load(platform(zone(hosts("a", core=2)))), *steps) == same([1.5, 1.5, 2.5])


@pytest.mark.parametrize(("repeat", "end"), [("PERIODICITY 2", 5), ("LOOPAFTER 2", 6)])
def test_speed_profile(load, write, repeat, end):
    write("speed.txt", f"{repeat}\n0 1\n1 0.5\n")
    assert ends(
        load(platform(zone(hosts("a", speed_file="speed.txt")))), compute("a", 4e9)
    ) == same([end])


@pytest.mark.parametrize("flops", [1000.5, 1002])
def test_close_ends_stay_apart(load, flops):
    """SimGrid merges ends less than 1 ns apart."""
    assert ends(load(two_hosts()), compute("a", 1000), compute("b", flops)) == same(
        [1e-6, flops / 1e9]
    )


@pytest.mark.parametrize(
    ("pairs", "times"),
    [
        (["RAM CUDA0"], [0.01665164102]),
        (["CUDA0 CUDA2"], [2.5e-5 + 2e8 / 6526732233.11221]),
        (["RAM CUDA0", "RAM CUDA1", "RAM CUDA2"], [0.04444131372, 0.04444131372, 0.04635315591]),
        (["CUDA0 CUDA2", "RAM CUDA1"], [0.04597509741, 0.02635285330]),
    ],
)
def test_attila_under_the_raw_model(shared, write, pairs, times):
    text = (shared / "corpus/founding/attila.platform.xml").read_text()
    raw = "<prop id='network/weight_S' value='0'/><prop id='network/crosstraffic' value='0'/>"
    loaded = hetsim.load_platform(write("attila.xml", text.replace("</config>", raw + "</config>")))
    assert ends(loaded, *(transfer(*pair.split()) for pair in pairs)) == same(times)
