"""REINFORCE, trained with the sweep's `action_delay` or without it. Evaluation always has it."""

import functools

from tickwire import sweep


def learn(training: sweep.Training, delay_in_training: bool = True) -> sweep.Policy:
    if not delay_in_training:
        training.step = functools.partial(training.step, delays=0)  # type: ignore[method-assign]
    return sweep.reinforce(training)
