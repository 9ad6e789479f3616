import csv
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from examples import pong_timing


def test_the_command_draws_both_heat_maps_from_games_that_differ(tmp_path):
    flags = "--out", tmp_path, "--seeds", "4", "--ticks", "400"
    subprocess.run([sys.executable, pong_timing.__file__, *flags], check=True)
    for option in pong_timing.STUDIES:
        assert Image.open(tmp_path / f"{option}.png").size == (814, 660)
        _, *rows = csv.reader((tmp_path / f"{option}.csv").read_text().splitlines())
        games = np.array(rows, int).reshape(15, 4, 4)  # matches, seeds and columns
        assert (np.ptp(games[..., 2:], axis=1) > 0).sum() >= 5
        slowest_against_quickest = games[4]
        assert slowest_against_quickest[:, 2:].mean() > 0


@pytest.mark.parametrize(("seat", "timing"), [(5, 0), (0, 1), (-3, 2)])
def test_a_seats_advantage_is_not_taken_for_an_effect(monkeypatch, seat, timing):
    def play(option, seats, ticks, rng):
        return seat + timing * (seats[:, 1] - seats[:, 0])

    monkeypatch.setattr(pong_timing, "play", play)
    for match in pong_timing.run_study("decision_period", 4, 1, np.random.default_rng(0)):
        assert match.summary().tolist() == [timing * (match.second - match.first)] * 3
