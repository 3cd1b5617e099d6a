"""A discrete-event simulator of heterogeneous machines."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from hetsim.bundle import copy_example as copy_example
    from hetsim.bundle import examples as examples
    from hetsim.errors import HetsimError as HetsimError
    from hetsim.errors import InputError as InputError
    from hetsim.errors import SimulationError as SimulationError
    from hetsim.exporting import export_platform as export_platform
    from hetsim.inspecting import load_devices as load_devices
    from hetsim.loading import load_platform as load_platform
    from hetsim.measurement.calibrating import calibrate as calibrate
    from hetsim.measurement.perf import perf as perf
    from hetsim.platform.links import Link as Link
    from hetsim.platform.platform import Platform as Platform
    from hetsim.platform.platform import Route as Route
    from hetsim.reports.archive import load_result as load_result
    from hetsim.result import Result as Result
    from hetsim.result import Step as Step
    from hetsim.scenario.scenario import Scenario as Scenario
    from hetsim.scenario.scenario import load_scenario as load_scenario
    from hetsim.simulation.simulation import Simulation as Simulation
    from hetsim.simulation.simulation import run as run
    from hetsim.study.study import run_study as run_study
    from hetsim.sweep import Sweep as Sweep

# Imported on first use, so that each command pays only for what it needs.
_HOMES = {
    "bundle": ("copy_example", "examples"),
    "errors": ("HetsimError", "InputError", "SimulationError"),
    "exporting": ("export_platform",),
    "inspecting": ("load_devices",),
    "loading": ("load_platform",),
    "measurement.calibrating": ("calibrate",),
    "measurement.perf": ("perf",),
    "platform.links": ("Link",),
    "platform.platform": ("Platform", "Route"),
    "reports.archive": ("load_result",),
    "result": ("Result", "Step"),
    "scenario.scenario": ("Scenario", "load_scenario"),
    "simulation.simulation": ("Simulation", "run"),
    "study.study": ("run_study",),
    "sweep": ("Sweep",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"hetsim.{module}"), name)
    raise AttributeError(f"module 'hetsim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
