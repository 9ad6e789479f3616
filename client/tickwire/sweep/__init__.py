"""Experiments across decision periods and other options. See docs/experiments.md."""

from tickwire.sweep._learners.reinforce import reinforce
from tickwire.sweep._learners.sarsa import sarsa
from tickwire.sweep._methods import load_policy
from tickwire.sweep._run import Results, run
from tickwire.sweep._statistics import FEWEST_SEEDS, interquartile_mean, interval
from tickwire.sweep._sweep import Sweep
from tickwire.sweep._training import Policy, Step, Training

__all__ = [
    "FEWEST_SEEDS",
    "Policy",
    "Results",
    "Step",
    "Sweep",
    "Training",
    "interquartile_mean",
    "interval",
    "load_policy",
    "reinforce",
    "run",
    "sarsa",
]
