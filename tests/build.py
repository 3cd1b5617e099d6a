"""Short ways to write platforms and scenarios in tests."""

import json
from html import escape

import hetsim


def tag(name, /, *children, **attributes):
    text = "".join(f' {key.rstrip("_")}="{value}"' for key, value in attributes.items())
    return f"<{name}{text}>\n{''.join(children)}</{name}>\n" if children else f"<{name}{text}/>\n"


def platform(*parts, version="4.1", **settings):
    """Settings are keys under network/, with _ for -."""
    props = [tag("prop", id="network/" + k.replace("_", "-"), value=v) for k, v in settings.items()]
    return tag("platform", *([tag("config", *props)] if props else []), *parts, version=version)


def zone(*parts, id="world", routing="Full"):
    return tag("zone", *parts, id=id, routing=routing)


def hosts(names, **attributes):
    return "".join(tag("host", id=name, **{"speed": "1Gf"} | attributes) for name in names.split())


def link(id, bandwidth="100MBps", latency="1ms", **attributes):
    return tag("link", id=id, bandwidth=bandwidth, latency=latency, **attributes)


def route(src, dst, links, element="route", **attributes):
    """A link may have a direction after a colon."""
    named = (
        dict(zip(("id", "direction"), name.split(":"), strict=False)) for name in links.split()
    )
    return tag(element, *(tag("link_ctn", **one) for one in named), src=src, dst=dst, **attributes)


def cluster(count, id="c", prefix="n", **attributes):
    usual = {"radical": f"0-{count - 1}", "speed": "1Gf", "bw": "100MBps", "lat": "1ms"}
    return tag("cluster", id=id, prefix=prefix, suffix="", **usual | attributes)


def two_hosts(**settings):
    return platform(zone(hosts("a b"), link("l"), route("a", "b", "l")), **settings)


def transfer(src, dst, size=1e8, **keys):
    return {"transfer": {"src": src, "dst": dst, "size": size}, **keys}


def compute(host, flops, **keys):
    return {"compute": {"host": host, "flops": flops}, **keys}


def collective(op, size=None, ranks=None, **options):
    return {"collective": {"op": op, "size": size, "ranks": ranks, **options}}


def ends(platform, *steps):
    return [step.end for step in hetsim.run({"platform": platform, "steps": list(steps)})]


def names(route):
    return [link.name for link in route.links]


def system(*cpus, version=1):
    return tag("system", *cpus, version=version)


def cpu(numaid, *children, **attributes):
    usual = {"arch": "x86_64", "vendor": "AuthenticAMD", "familyid": 143, "modelid": 49}
    return tag("cpu", *children, numaid=numaid, **usual | attributes)


def pci(bus, *children, **attributes):
    usual = {"class_": "0x060400", "link_speed": "16 GT/s", "link_width": 16}
    return tag("pci", *children, busid=busid(bus), **usual | attributes)


def busid(bus):
    return f"0000:{bus:02x}:00.0" if isinstance(bus, int) else bus


def gpu(rank, *links, slot=None, **attributes):
    """GPU r sits on bus 0x80 + r."""
    inner = tag("gpu", *links, **{"dev": rank, "sm": 80, "rank": rank, "gdr": 1} | attributes)
    return pci(0x80 + rank, inner, **{"class_": "0x030200"} | (slot or {}))


def peer(rank, count=1, element="nvlink"):
    return tag(element, target=busid(0x80 + rank), count=count, tclass="0x030200")


def nvswitch(count, target="fffffff:ff:ff.0"):
    return tag("nvlink", target=target, count=count, tclass="0x068000")


def net(number, **attributes):
    usual = {"name": f"mlx{number}", "dev": number, "speed": 200000, "guid": hex(number + 1)}
    return tag("net", **usual | {"port": 1, "gdr": 1} | attributes)


def nic(number, *ports, **slot):
    return pci(0x40 + number, tag("nic", *ports or [net(number)]), **{"class_": "0x020000"} | slot)


HOSTILE = [
    "<script>",
    "=1+1",
    r"$\frac$",
    "</script><img src=x onerror=alert(1)>",
    '--> "a" #{{b}}',
    "\x1b[2J\n時",
]


def hostile_scenario(write):
    """A chain of steps, hosts and links with names that some format would act on."""
    names = [escape(name) for name in HOSTILE[:-1]]
    parts = [tag("host", id=name, speed="1Gf") + link(name) for name in names]
    parts += [
        tag("route", tag("link_ctn", id=name), src=name, dst=names[i - 1])
        for i, name in enumerate(names)
    ]
    write("hostile.xml", platform(zone(*parts)))
    steps = [
        transfer(HOSTILE[i % 5], HOSTILE[(i - 1) % 5], id=id, after=HOSTILE[i - 1 : i])
        for i, id in enumerate(HOSTILE)
    ]
    return write("hostile.json", json.dumps({"platform": "hostile.xml", "steps": steps}))
