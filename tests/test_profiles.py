import pytest

import hetsim
from build import collective, compute, ends, hosts, link, platform, route, tag, transfer, zone


def traced(kind, element, text, period=-1, **settings):
    trace = tag("trace", text, id="t", periodicity=period)
    connect = tag("trace_connect", kind=kind, trace="t", element=element)
    parts = hosts("a b"), link("l", latency="0"), route("a", "b", "l"), trace, connect
    return platform(zone(*parts), **{"model": "raw"} | settings)


def test_a_transfer_waits_the_latency_of_its_start(load):
    loaded = load(traced("LATENCY", "l", "1 0.25\n"))
    steps = transfer("a", "b", 0, at=0.5), transfer("a", "b", 0, at=1), transfer("a", "b", 0, at=2)
    assert ends(loaded, *steps) == [0.5, 1.25, 2.25]


def test_a_latency_change_moves_the_tcp_bound_of_a_running_flow(load):
    loaded = load(traced("LATENCY", "l", "0.5 0.1\n", TCP_gamma=4e6))
    assert ends(loaded, transfer("a", "b")) == pytest.approx([0.5 + 5e7 / (4e6 / 0.2)])


def test_a_collective_follows_a_profile(load):
    loaded = load(traced("BANDWIDTH", "l", "1 5e7\n"))
    assert ends(loaded, collective("all_reduce", 1e8)) == pytest.approx([3])


def test_a_periodic_profile_does_not_keep_the_run_alive(load):
    loaded = load(traced("BANDWIDTH", "l", "0 1e8\n0.25 0\n", period=0.5))
    assert ends(loaded, transfer("a", "b", 9e7, at=1000)) == pytest.approx([1001.65])


@pytest.mark.parametrize(
    ("kind", "element", "step", "message"),
    [
        ("LINK_AVAIL", "l", transfer("a", "b"), "fails at 500 ms: the link 'l' is off"),
        ("LINK_AVAIL", "l", transfer("a", "b", at=0.6), "fails at 600 ms"),
        ("HOST_AVAIL", "b", transfer("a", "b"), "the host 'b' is off"),
        ("HOST_AVAIL", "b", compute("b", 1e9), "the host 'b' is off"),
        ("HOST_AVAIL", "b", collective("all_gather", 1e9), "the host 'b' is off"),
        ("BANDWIDTH", "l", transfer("a", "b"), "can never end: the bandwidth of the link 'l'"),
        ("SPEED", "a", compute("a", 1e9), "can never end: the speed of the host 'a'"),
    ],
)
def test_work_that_cannot_finish_says_why(load, kind, element, step, message):
    with pytest.raises(hetsim.SimulationError, match=f"the step 'x'.*{message}"):
        ends(load(traced(kind, element, "0.5 0\n")), step | {"id": "x"})


def test_an_outage_between_transfers_harms_neither(load):
    loaded = load(traced("LINK_AVAIL", "l", "1.5 0\n2 1\n"))
    assert ends(loaded, transfer("a", "b"), transfer("a", "b", at=2)) == [1, 3]


def test_profiles_that_never_line_up_end_the_run(load, write):
    write("one", "PERIODICITY 2\n0 1e8\n1 0\n")
    write("two", "PERIODICITY 2\n0 0\n1 1e8\n")
    links = [link(name, bandwidth_file=name) for name in ("one", "two")]
    loaded = load(platform(zone(hosts("a b"), *links, route("a", "b", "one two"))))
    with pytest.raises(hetsim.SimulationError, match="can never end"):
        ends(loaded, transfer("a", "b"))


def test_a_process_can_catch_a_failure_and_try_again(load):
    simulation = hetsim.Simulation(load(traced("LINK_AVAIL", "l", "0.5 0\n2 1\n")))

    def sender():
        while True:
            try:
                return (yield simulation.transfer("a", "b", 1e8))
            except hetsim.SimulationError:
                yield simulation.env.timeout(1)

    simulation.process(sender())
    assert [(step.start, step.end) for step in simulation.run()] == [(2.5, 3.5)]


def test_version_3_availability_and_state(load):
    old = tag("host", id="a", power="1Gf", availability=0.5) + tag(
        "host", id="b", power=1, state="OFF"
    )
    loaded = load(platform(tag("AS", old, id="z", routing="Full"), version=3))
    assert ends(loaded, compute("a", 1e9)) == [2]
    with pytest.raises(hetsim.SimulationError, match="'b' is off"):
        ends(loaded, compute("b", 1))


def test_hosts_may_share_a_profile_file(load, write):
    write("half.txt", "\ufeff# comment\r\n\r\n0\t0.5\r\n")
    loaded = load(platform(zone(hosts("a b", speed_file="half.txt"))))
    assert ends(loaded, compute("a", 1e9), compute("b", 1e9)) == [2, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1\nsecret words\n", r"p.txt:2: this is not a line of a profile"),
        ("2 1\n1 1\n", r"p.txt:2: the dates go backwards"),
        ("STOCHASTIC\nDET 1 DET 1\n", "STOCHASTIC profiles are not modelled"),
        ("0 nan\n", "not a line"),
        ("0 -1\n", "negative"),
        ("PERIODICITY 1\n2 1\n", "ends before its last date"),
        ("", "empty"),
    ],
)
def test_bad_profiles(load, write, text, message):
    write("p.txt", text)
    with pytest.raises(hetsim.InputError, match=message) as caught:
        load(platform(zone(hosts("a", speed_file="p.txt"))))
    assert "secret" not in str(caught.value)
