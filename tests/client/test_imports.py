import subprocess
import sys

import pytest


def output_of(code):
    return subprocess.check_output(
        [sys.executable, "-W", "error::UserWarning", "-c", code], text=True
    )


def test_the_protocol_and_the_shared_code_load_neither_gymnasium_nor_the_transport():
    loaded = output_of("""
import importlib, pkgutil, sys, tickwire.v1, tickwire._shared
for package in (tickwire.v1, tickwire._shared):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*sys.modules)
""").split()
    assert {"tickwire.v1.spaces", "tickwire._shared.frames"} <= set(loaded)
    assert not {"gymnasium", "h2", "tickwire._wire"} & set(loaded)


@pytest.mark.parametrize(
    ("imports", "prefix"),
    [
        ("import tickwire, gymnasium", ""),
        ("import gymnasium, tickwire", ""),
        (
            "import tickwire, importlib.util as u; u.find_spec('gymnasium'); import gymnasium.envs",
            "",
        ),
        ("import gymnasium", "tickwire:"),
        ("import tickwire.v1, gymnasium", "tickwire:"),
    ],
)
def test_gymnasium_knows_the_id_whichever_is_imported_first(address, imports, prefix):
    assert output_of(f"""{imports}
env = gymnasium.make("{prefix}Tickwire/Env-v0", env_id="CartPole-v1", address="{address}")
print((env.reset(seed=1)[0] == gymnasium.make("CartPole-v1").reset(seed=1)[0]).all())
env.close()
""").split() == ["True"]
