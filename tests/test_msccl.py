import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hetsim
from build import cluster, collective, ends, platform, tag


def step(s, type, cnt=1, depid=-1, deps=-1):
    return tag("step", s=s, type=type, cnt=cnt, depid=depid, deps=deps)


def ring(count):
    kinds = ["s", *["rrs"] * (count - 2), "rrcs", *["rcs"] * (count - 2), "r"]
    steps = [step(s, kind) for s, kind in enumerate(kinds)]
    gpus = [
        tag(
            "gpu", tag("tb", *steps, id=0, send=(r + 1) % count, recv=(r - 1) % count, chan=0), id=r
        )
        for r in range(count)
    ]
    return tag("algo", *gpus, proto="Simple", nchunksperloop=count, ngpus=count, coll="allreduce")


def test_a_ring_takes_a_ring_s_time(load, write):
    flat = load(platform(cluster(4, lat="1us"), model="raw"))
    own = ends(flat, collective("all_reduce", 1e8, algorithm=str(write("ring.xml", ring(4)))))
    assert own == pytest.approx(ends(flat, collective("all_reduce", 1e8)), rel=1e-3)


def test_one_ring_uses_a_third_of_a_mesh(write):
    (own,) = hetsim.perf(
        "all_reduce", "mi300a-4", ["8G"], algorithm=str(write("ring.xml", ring(4)))
    ).rows
    (usual,) = hetsim.perf("all_reduce", "mi300a-4", ["8G"]).rows
    assert (own.algorithm, own.protocol) == ("ring.xml", "Simple")
    assert own.busbw == pytest.approx(usual.busbw / 3, rel=0.05)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('ngpus="2"', 'ngpus="8"', ":1: .*for 8 ranks"),
        ("allreduce", "alltoall", ":1: .*not all_reduce"),
        ('type="r"', 'type="nop"', "2 sends for 1 receives"),
        ('type="r"', 'type="rr"', ":6: unknown step type"),
        ('type="r" cnt="1"', 'type="r" cnt="2"', ":6: its cnt differs"),
        ('depid="-1" deps="-1"', 'depid="0" deps="2"', "deadlocks"),
        ('depid="-1"', 'depid="5"', ":4: depid and deps name no step"),
        ('send="1"', 'send="0"', ":4: .*needs another GPU"),
    ],
)
def test_mistakes(write, old, new, message):
    write("bad.xml", ring(2).replace(old, new, 1))
    with pytest.raises(hetsim.InputError, match=f"^bad.xml.*{message}"):
        ends("mi300a-4", collective("all_reduce", 1, ["gpu0", "gpu1"], algorithm="bad.xml"))


PIECES = ring(2).split('"')


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.sampled_from(range(1, len(PIECES), 2)),
        st.sampled_from(["", "0", "1", "-1", "2", "x", "nop", "s"]),
        max_size=3,
    )
)
def test_any_attribute_value_gives_a_time_or_a_message(write, changes):
    write("any.xml", '"'.join(changes.get(i, piece) for i, piece in enumerate(PIECES)))
    with contextlib.suppress(hetsim.InputError):
        assert (
            0
            < ends("two-racks", collective("all_reduce", 1e6, ["a0", "a1"], algorithm="any.xml"))[0]
            < 1
        )


@pytest.mark.parametrize(
    ("name", "op", "protocol"),
    [
        ("allreduce-allpairs-8n-ll-32tb", "all_reduce", "ll"),
        ("alltoall-8n-0-9kb", "all_to_all", "ll"),
        ("alltoall-8n-7mb-43mb", "all_to_all", "simple"),
    ],
)
def test_public_files_take_the_time_of_the_direct_algorithm(shared, name, op, protocol):
    path = str(shared / f"corpus/msccl/{name}.xml")
    own = ends("mi300x-8", collective(op, "1GiB", algorithm=path))
    assert own == pytest.approx(
        ends("mi300x-8", collective(op, "1GiB", algorithm="direct", protocol=protocol)), rel=0.1
    )
