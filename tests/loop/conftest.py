import pytest

from tisim.clock import SECOND
from tisim.network.scenario.scenario import load_scenario
from tisim.simulation.simulate import simulate
from tisim.traces.generate import generate


@pytest.fixture(scope="session")
def run():
    """Closed loop over the ideal scenario with overrides, given as one string; keywords are `loop` keys."""

    def run(overrides="", predictor="hold", trace="tap_and_hold", seconds=6, block=None, **loop):
        if isinstance(trace, str):
            trace = generate(trace, int(seconds * SECOND), 0)
        scenario = load_scenario("ideal", overrides.split())
        return simulate(trace, scenario, predictor, mode="closed_loop", loop=loop, block=block)

    return run
