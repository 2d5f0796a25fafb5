import numpy as np

from oddsmith.plots.ticks import round_ticks


def test_an_axis_always_has_enough_ticks_to_give_its_scale():
    for high in np.linspace(0.05, 1.1, 43):
        ticks = round_ticks(0, high, 2)
        assert len(ticks) == 2 and 0 <= ticks[0] < ticks[1] <= 1.1 * high
