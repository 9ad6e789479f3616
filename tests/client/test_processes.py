"""The client in scripts, threads and child processes, and what is left when they end."""

import concurrent.futures
import functools
import os
import signal
import socket
import stat
import subprocess
import sys
import textwrap
from pathlib import Path

import gymnasium
import psutil
import pytest

import tickwire
from tests.reference import assert_same, play
from tests.scripts import python
from tests.servers import eventually, is_alive


@pytest.mark.slow
def test_200_forks_while_the_parent_is_playing(address):
    code = """
        import os, sys, threading, warnings, tickwire
        warnings.simplefilter("ignore", DeprecationWarning)
        parent = tickwire.make("CartPole-v1", address=sys.argv[1])
        first = parent.reset(seed=1)[0]

        def keep_playing(env=tickwire.make("CartPole-v1", address=sys.argv[1])):
            while threading.main_thread().is_alive():
                env.reset()

        threading.Thread(target=keep_playing).start()
        good = 0
        for _ in range(200):
            if not (child := os.fork()):
                try:
                    parent.step(0)
                except tickwire.TickwireError as error:
                    parent.close()
                    with tickwire.make("CartPole-v1", address=sys.argv[1]) as own:
                        same = (own.reset(seed=1)[0] == first).all()
                    os._exit(0 if same and "make its own" in str(error) else 1)
                finally:
                    os._exit(2)
            good += os.waitpid(child, 0)[1] == 0
        print(good, parent.step(0)[4]["episode_ticks"])
    """
    assert python(code, address) == ["200", "1"]


def test_a_forked_child_starts_a_local_server_and_leaves_its_parents_alone():
    code = """
        import os, sys, warnings, psutil, tickwire
        warnings.simplefilter("ignore", DeprecationWarning)
        server = tickwire.LocalServer()
        one = tickwire.make("CartPole-v1", address=server.address)
        one.reset()
        print(len(psutil.Process().children()), flush=True)
        if not os.fork():
            own = tickwire.LocalServer()
            print(tickwire.make("CartPole-v1", address=own.address).reset()[1]["first"])
            sys.exit()
        os.wait()
        print(one.step(0)[1])
    """
    assert python(code) == ["1", "True", "1.0"]


@pytest.mark.both_ways
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("context", ["fork", "spawn", "forkserver"])
def test_inside_gymnasiums_async_vector_env(address, context):
    make = functools.partial(tickwire.make, "CartPole-v1", address=address)
    ours, theirs = (
        gymnasium.vector.AsyncVectorEnv([make] * 2, context=context),
        gymnasium.make_vec("CartPole-v1", 2, vectorization_mode="sync"),
    )
    try:
        assert_same(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
        for _ in range(30):
            assert_same(ours.step([0, 1])[0], theirs.step([0, 1])[0])
    finally:
        ours.close()


@pytest.mark.both_ways
def test_threads_with_an_environment_each(address):
    def trace(_):
        with tickwire.make("Pong-ram-v0", address=address) as env:
            env.reset(seed=0)
            return play(env, 60)

    with concurrent.futures.ThreadPoolExecutor(6) as threads:
        assert list(threads.map(trace, range(6))) == [trace(0)] * 6


def test_a_proxy_variable_does_not_capture_a_local_server(address):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{dead.getsockname()[1]}"
        names = ("http_proxy", "https_proxy", "grpc_proxy", "HTTP_PROXY")
        environment = os.environ | dict.fromkeys(names, proxy) | {"no_proxy": "", "NO_PROXY": ""}
        code = """
            import sys, tickwire
            server = tickwire.LocalServer()
            for address in (server.address, sys.argv[1]):
                print(tickwire.make("CartPole-v1", address=address).reset()[1]["first"])
        """
        assert python(code, address, env=environment) == ["True", "True"]


@pytest.mark.parametrize("ending", ["ends", "raises", "is killed", "is killed, leaving a child"])
def test_a_script_without_close_leaves_nothing_behind(tmp_path_factory, ending):
    code = """
        import os, sys, time, tickwire
        server = tickwire.LocalServer()
        envs = tickwire.make_vec("ALE/Pong-v5", 4, address=server.address)
        envs.reset()
        if "child" in sys.argv[1] and not (child := os.fork()):
            sys.stdin.read()
            os._exit(0)
        print(flush=True)
        if sys.stdin.readline() == "raises\\n":
            raise RuntimeError
    """
    folder = tmp_path_factory.mktemp("t")
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code), ending],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(folder)},
    ) as script:
        script.stdout.readline()
        family = psutil.Process(script.pid).children(recursive=True)
        server = [each for each in family if "tickwire_server" in " ".join(each.cmdline())]
        assert len(server) >= 2
        assert all("/dev/shm" not in Path(f"/proc/{each.pid}/maps").read_text() for each in server)
        (private,) = folder.iterdir()
        assert stat.S_IMODE(private.stat().st_mode) == 0o700
        assert not [c for each in server for c in each.net_connections("inet")]
        if "killed" in ending:
            script.send_signal(signal.SIGKILL)
        else:
            print(ending, file=script.stdin, flush=True)
        assert script.wait(30) == {"ends": 0, "raises": 1}.get(ending, -signal.SIGKILL)
        eventually(lambda: not any(map(is_alive, server)))
    assert not list(folder.iterdir())


def test_a_killed_local_server_loses_its_sessions():
    code = """
        import psutil, tickwire
        server = tickwire.LocalServer()
        env = tickwire.make("CartPole-v1", address=server.address)
        env.reset()
        family = psutil.Process().children(recursive=True)
        for process in family:
            process.kill()
        try:
            env.step(0)
        except tickwire.SessionLost:
            print("lost")
    """
    assert python(code) == ["lost"]
