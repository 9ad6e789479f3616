import subprocess
import sys

import pytest


def output_of(code):
    return subprocess.check_output(
        [sys.executable, "-W", "error::UserWarning", "-c", code], text=True
    )


def test_the_protocol_and_the_shared_code_load_neither_gymnasium_nor_the_transport():
    loaded = output_of("""
import importlib, pkgutil, sys, tickwire.v1
for package in (tickwire.v1,):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*sys.modules)
""").split()
    assert {"tickwire.v1.spaces", "tickwire.v1.varint"} <= set(loaded)
    assert not {"gymnasium", "h2", "tickwire._remote"} & set(loaded)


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


def test_a_remote_client_needs_nothing_that_windows_lacks(address):
    code = f"""
import os, select, signal, socket, sys
import gymnasium  # what it and the standard library use on Linux is their own affair
for module, names in [
    (os, "fork register_at_fork sched_yield sched_getaffinity getuid killpg memfd_create"),
    (select, "poll epoll POLLIN POLLOUT"),
    (signal, "SIGKILL SIGALRM setitimer"),
    (socket, "AF_UNIX MSG_DONTWAIT"),
]:
    for name in names.split():
        vars(module).pop(name, None)
sys.modules.update(dict.fromkeys("fcntl resource termios pwd grp uvloop".split()))
from tickwire import *
with make_vec("CartPole-v1", 4, address=["{address}"] * 2, batch_size=2) as envs:
    envs.async_reset(seed=0)
    envs.send([0, 0], envs.recv()[4]["env_id"])
    print(len(envs.drain()[0]), len(list_environments("CartPole-v1", "{address}")))
with make("ALE/Pong-v5", address="{address}", stack=2) as env:
    print(len(env.reset()[0]))
for address in (None, "unix:/nowhere"):
    try:
        make("CartPole-v1", address=address)
    except InvalidRequest as error:
        print("HOST:PORT" in str(error))
"""
    assert output_of(code).split() == ["4", "1", "2", "True", "True"]
