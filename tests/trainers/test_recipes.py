"""Each recipe that needs neither RLlib nor TorchRL logs the game's true score."""

import contextlib

import numpy as np
import pytest

from tests.trainers import recipes
from tests.trainers.recipes import ACTION

pytestmark = [
    pytest.mark.system,  # several import torch
    pytest.mark.filterwarnings("ignore:Atari wrappers work"),
]
MOST_STEPS = 2000


def logged_by_env(env):
    env.reset(seed=0)
    for _ in range(MOST_STEPS):
        if "episode" in (info := env.step(ACTION)[4]):
            return info["episode"]["r"]
    return None


def logged_by_envs(envs):
    envs.reset(seed=0)
    for _ in range(MOST_STEPS):
        info = envs.step(np.full(envs.num_envs, ACTION))[4]
        if "episode" in info and info["_episode"][0]:
            return info["episode"]["r"][0]
    return None


def logged_by_pool(pool):
    """As CleanRL's scripts for EnvPool count."""
    pool.reset()
    score = 0
    for _ in range(MOST_STEPS):
        info = pool.step(np.full(len(pool), ACTION))[4]
        score += info["reward"][0]
        if info["terminated"][0]:
            return score
    return None


def logged_by_vec_env(vec_env):
    vec_env.reset()
    for _ in range(MOST_STEPS):
        if "episode" in (info := vec_env.step(np.full(vec_env.num_envs, ACTION))[3][0]):
            return info["episode"]["r"]
    return None


@pytest.fixture(scope="module")
def true_score():
    return recipes.true_score()


@pytest.mark.parametrize(
    ("tool", "form", "name"),
    [
        ("Gymnasium", 0, "env"),
        ("Gymnasium", 1, "envs"),
        ("EnvPool", 0, "pool"),
        ("CleanRL", 0, "envs"),
        ("CleanRL", 1, "envs"),
        ("Stable-Baselines3", 0, "vec_env"),
        ("Stable-Baselines3", 1, "vec_env"),
    ],
)
def test_a_recipe_logs_the_true_score(true_score, tool, form, name):
    with contextlib.closing(recipes.run(tool, form)[name]) as made:
        assert globals()[f"logged_by_{name}"](made) == true_score
