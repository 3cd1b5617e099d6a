"""Users' own SimPy processes."""

import random

import pytest
import simpy

import hetsim
from build import cluster, collective, compute, platform, transfer, two_hosts


@pytest.mark.parametrize("seed", range(25))
def test_processes_give_the_times_of_a_flow_table(load, write, seed):
    rng = random.Random(seed)
    tree = cluster(
        8, topology="FAT_TREE", topo_parameters="2;4,2;1,2;1,1", lat=rng.choice([0, "1ms"])
    )
    loaded = load(platform(tree, model=rng.choice(["raw", "LV08", "SMPI"])))
    rows = [
        (
            f"f{i}",
            *rng.sample(loaded.hosts, 2),
            rng.choice([0, 10**7, rng.randrange(10**8)]),
            rng.choice([0, 0.5, rng.random()]),
            " ".join(f"f{j}" for j in rng.sample(range(i), min(i, rng.randrange(3)))),
        )
        for i in range(40)
    ]
    write(
        "t.csv", "id,src,dst,size,at,after\n" + "\n".join(",".join(map(str, row)) for row in rows)
    )
    table = hetsim.run({"platform": loaded, "steps": [{"flows": "t.csv"}]})

    simulation = hetsim.Simulation(loaded)
    processes = {}

    def flow(id, src, dst, size, at, after):
        yield simulation.env.all_of(
            [simulation.env.timeout(at), *map(processes.get, after.split())]
        )
        step = yield simulation.transfer(src, dst, size, id=id)
        assert simulation.now == pytest.approx(step.end, rel=1e-15)

    processes.update((row[0], simulation.process(flow(*row))) for row in rows)
    result = simulation.run()
    for step in table:
        assert result[step.id][5:7] == pytest.approx((step.start, step.end), rel=1e-9)


def test_processes_share_links_and_processors_with_a_scenario(load):
    steps = [transfer("a", "b", id="copy"), compute("a", 2e9, id="work")]
    scenario = hetsim.load_scenario({"platform": load(two_hosts(model="raw")), "steps": steps})
    simulation = hetsim.Simulation(scenario)
    seen = []

    def user():
        yield simulation.env.timeout(0.5)
        yield simulation.transfer("b", "a", "25MB") & simulation.compute("a", duration="500ms")
        seen.append(simulation.now)
        seen.append((yield simulation.finished("work")).end)
        seen.append((yield simulation.finished("copy")).end)

    simulation.process(user())
    assert len(simulation.run()) == 4
    assert seen == pytest.approx([1.5, 2.5, 1.251])


def test_a_collective_takes_as_long_as_in_a_scenario():
    simulation = hetsim.Simulation("mi300a-4")
    step = simulation.env.run(simulation.collective("broadcast", "1GiB", root="gpu2"))
    (same,) = hetsim.run(
        {"platform": "mi300a-4", "steps": [collective("broadcast", "1GiB", root="gpu2")]}
    )
    assert step[1:] == same[1:]


def test_running_in_stages_on_one_s_own_environment(load):
    env = simpy.Environment(initial_time=10)
    simulation = hetsim.Simulation(load(two_hosts(model="raw")), env)
    simulation.transfer("a", "b", 1e8, id="first")
    assert len(simulation.run(until=10.5)) == 0
    simulation.transfer("a", "b", 1e8, id="second")
    assert [step.id for step in simulation.run(until=12)] == ["first"]
    assert simulation.run()["second"].end == env.now == pytest.approx(12.001)


def test_mistakes_are_raised_at_the_call(load):
    simulation = hetsim.Simulation(load(two_hosts()))
    simulation.compute("a", 1, id="x")
    for arguments, message in [
        (("a", "c", 1), "unknown host"),
        (("a", "b", -1), "negative"),
        (("a", "b", 1, "x"), "used twice"),
    ]:
        with pytest.raises(hetsim.InputError, match=message):
            simulation.transfer(*arguments)


def test_two_simulations_on_one_clock(load):
    env, loaded = simpy.Environment(), load(two_hosts(model="raw"))
    first, second = (
        hetsim.Simulation(loaded, env),
        hetsim.Simulation({"platform": loaded, "steps": [compute("a", 3e9)]}, env),
    )

    def relay(here, there):
        yield here.compute("b", duration=1)
        yield there.compute("a", duration=1)

    env.process(relay(first, second))
    env.process(relay(second, first))
    assert len(first.run("1.5s")) == len(first.run(1.5)) == 1
    assert (first.run().makespan, [step.end for step in second.run()]) == (2, [4, 1, 3])
