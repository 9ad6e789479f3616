"""The record of what a sweep ran, by which its folder is recognised."""

import importlib.metadata
import importlib.util
import platform
from typing import Any

from tickwire.sweep._plan import Plan, is_plain_value, plain
from tickwire.sweep._seeds import evaluation_seed, training_seed

FORMAT = "tickwire-sweep"
VERSION = 3


def describe(plan: Plan, effective_options: list[dict[str, Any] | None]) -> dict[str, Any]:
    """The manifest. Its `sweep` is everything that decides a score, besides the `versions`."""
    sweep = plan.sweep
    packages = ["tickwire", "numpy", "gymnasium"]
    # Some platforms have no ale-py, and so no Atari.
    packages += ["ale-py"] * bool(importlib.util.find_spec("ale_py"))
    if "ppo" in plan.methods or any(name.endswith(".zip") for name in plan.methods):
        packages += ["stable-baselines3", "torch"]
    return plain(
        {
            "format": FORMAT,
            "version": VERSION,
            "sweep": {
                "env": plan.envs[0] if len(plan.envs) == 1 else plan.envs,
                # Pairs, as their order numbers the trials.
                "vary": list(plan.varied.items()),
                "options": plan.options,
                plan.role: {name: method.digest for name, method in plan.methods.items()},
                "settings": sweep.settings,
                "seeds": sweep.seeds,
                "budget": plan.budget,
                "discount": sweep.discount,
                "agents": sweep.agents,
                "episodes": sweep.episodes,
                "idle_action": sweep.idle_action,
            },
            "conditions": [
                {"values": condition, "options": options, "settings": _settings(plan, condition)}
                for condition, options in zip(plan.conditions, effective_options, strict=True)
            ],
            "seeds": [
                {
                    "seed": seed,
                    "training": [training_seed(seed), training_seed(seed) + sweep.agents - 1],
                    "evaluation": [
                        evaluation_seed(seed),
                        evaluation_seed(seed) + sweep.episodes - 1,
                    ],
                }
                for seed in range(sweep.seeds)
            ],
            "versions": {"python": platform.python_version()}
            | {package: importlib.metadata.version(package) for package in packages},
        }
    )


def upgraded(stored: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """A stored manifest in today's version.

    The versions differ in their digests of code, and trials of version 3 record what they read.
    """
    if stored["version"] == VERSION:
        return stored
    digests = {name: method.digest for name, method in plan.methods.items()}
    old_digests = digests | {
        name: method.older_digest(stored["version"])
        for name, method in plan.methods.items()
        if method.older_digest
    }
    if stored["sweep"].get(plan.role) != old_digests:
        return stored
    return stored | {"version": VERSION, "sweep": stored["sweep"] | {plan.role: digests}}


def libraries(manifest: dict[str, Any]) -> dict[str, str]:
    """The versions that may change a score. Tickwire's does not: it keeps every trajectory."""
    return {name: version for name, version in manifest["versions"].items() if name != "tickwire"}


def _settings(plan: Plan, condition: dict[str, Any]) -> dict[str, Any]:
    defaults = {
        name: value
        for name, value in plan.method(condition).defaults
        if value is not None and is_plain_value(value)
    }
    return defaults | plan.given_settings(condition)
