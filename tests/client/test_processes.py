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
from tests.servers import eventually, is_alive


def python(code, *arguments, **settings):
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, **settings)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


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


def test_a_forked_child_gets_a_private_server_and_leaves_its_parents_alone():
    code = """
        import os, sys, warnings, psutil, tickwire
        warnings.simplefilter("ignore", DeprecationWarning)
        one, two = tickwire.make("CartPole-v1"), tickwire.make("CartPole-v0")
        one.reset()
        print(len(psutil.Process().children()), flush=True)
        if not os.fork():
            print(tickwire.make("CartPole-v1").reset()[1]["first"])
            sys.exit()
        os.wait()
        print(one.step(0)[1])
    """
    assert python(code) == ["1", "True", "1.0"]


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
            for address in (None, sys.argv[1]):
                print(tickwire.make("CartPole-v1", address=address).reset()[1]["first"])
        """
        assert python(code, address, env=environment) == ["True", "True"]


@pytest.mark.parametrize("ending", ["ends", "raises", "is killed", "is killed, leaving a child"])
def test_a_script_without_close_leaves_nothing_behind(tmp_path_factory, ending):
    code = """
        import os, sys, time, tickwire
        envs = tickwire.make_vec("ALE/Pong-v5", 4)  # enough to need a worker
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


def test_a_killed_private_server_loses_its_sessions_and_is_replaced():
    code = """
        import psutil, tickwire
        env = tickwire.make("CartPole-v1")
        env.reset()
        psutil.Process().children()[0].kill()
        try:
            env.step(0)
        except tickwire.SessionLost:
            print("lost", tickwire.make("CartPole-v1").reset()[1]["first"])
    """
    assert python(code) == ["lost", "True"]


@pytest.mark.system
def test_a_tiny_dev_shm_does_not_matter():
    code = "import tickwire; print(tickwire.make_vec('Pong-v4', 4, stack=8).reset()[0].nbytes)"
    cramped = 'mount -t tmpfs -o size=4k tmpfs /dev/shm && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", cramped, "sh", sys.executable, "-c", code]
    assert int(subprocess.check_output(command)) == 4 * 8 * 210 * 160 * 3
