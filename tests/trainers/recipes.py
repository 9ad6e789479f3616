"""The recipes of docs/migrating.md, and the score that they should log."""

import re
from pathlib import Path

import gymnasium

import tests.reference  # noqa: F401  (registers ale-py's ids)
import tickwire

PAGE = Path(__file__).parents[2] / "docs/migrating.md"
ACTION = 3  # Ms. Pac-Man goes left, all game long
AIDS = {"episodic_life": True, "fire_reset": "auto", "clip_reward": True}


def code(tool, form):
    """Form 0 is the one-line change. Form 1, the fast one, comes with the imports before it."""
    section = PAGE.read_text().split(f"\n## {tool}\n")[1].split("\n## ")[0]
    blocks = re.findall(r"^```py(?:thon)?\n(.*?)^```", section, re.M | re.S)
    imports = re.findall(r"^(?:from|import) .*\n", blocks[0], re.M)
    return "".join(imports) + blocks[form]


def run(tool, form):
    names = {"gym": gymnasium, "tickwire": tickwire, "aids": AIDS}
    exec(code(tool, form), names)
    return names


def true_score(noop_max=30):
    """Of a whole game on ale-py, with seed 0."""
    env = gymnasium.make("MsPacmanNoFrameskip-v4")
    env = gymnasium.wrappers.AtariPreprocessing(env, noop_max=noop_max)
    env.reset(seed=0)
    score, is_over = 0, False
    while not is_over:
        _, reward, is_over, _, _ = env.step(ACTION)
        score += reward
    assert score >= 50  # so that a clipped score, or one life's, would show
    return score
