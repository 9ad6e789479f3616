"""The pool of C threads, as a program that uses the engine in its own process meets it."""

import concurrent.futures
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tickwire
import tickwire_engine
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.reference import assert_same, dqn
from tests.scripts import python

ROOT = Path(__file__).parents[2]
SHORT_GAMES = {"preset": "dqn", "max_episode_ticks": 130, "episodic_life": True, "fire_reset": True}


@pytest.mark.parametrize("num_threads", [1, 2, 7])
def test_each_agent_equals_gymnasium_however_many_threads_step_it(num_threads):
    twins = [dqn("Breakout", limit=110) for _ in range(3)]
    options = {"preset": "dqn", "max_episode_ticks": 110, "num_threads": num_threads}
    with tickwire.make_vec("ALE/Breakout-v5", 9, **options) as envs:
        observations, _ = envs.reset(seed=0)
        expected = [twin.reset(seed=4 * i)[0] for i, twin in enumerate(twins)]
        ended = [False] * 3
        for actions in np.random.default_rng(0).integers(4, size=(60, 9)):
            for i, twin in enumerate(twins):
                if not ended[i]:  # Gymnasium's last frame of an episode is a stale one
                    assert_same(observations[4 * i], expected[i])
                if ended[i]:
                    expected[i], ended[i] = twin.reset()[0], False
                else:
                    expected[i], _, *flags, _ = twin.step(actions[4 * i])
                    ended[i] = any(flags)
            observations = envs.step(actions)[0]


def test_python_threads_with_a_batch_each_share_the_pool():
    def traces(batch_size):
        options = SHORT_GAMES | {"batch_size": batch_size, "num_threads": 3}
        with tickwire.make_vec("ALE/Breakout-v5", 6, **options) as envs:
            return [
                t[:30] for t in (pipelined_traces if batch_size else lock_step_traces)(envs, 30)
            ]

    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert list(threads.map(traces, [None, 2, 3, None])) == [traces(None)] * 4


def test_a_script_gets_only_the_threads_that_it_asks_for_and_no_server():
    code = """
        import sys, psutil, tickwire
        process = psutil.Process()
        before = process.num_threads()
        for agents, limit in ((1, 5), (4, 1), (4, 3), (4, None), (4, 2)):
            with tickwire.make_vec("ALE/Pong-v5", agents, num_threads=limit) as envs:
                envs.reset(seed=0)
                envs.step([0] * agents)
                print(process.num_threads() - before)
        print(len(process.children()), len(process.net_connections("all")), "grpc" in sys.modules)
    """
    printed = python(code, env=os.environ | {"TICKWIRE_NUM_THREADS": "4"})
    assert printed == ["0", "0", "2", "3", "3", "0", "0", "False"]


@pytest.mark.parametrize("bad", [-1, 1.5, True, "2", 10**6])
def test_a_bad_number_of_threads_is_refused_by_its_name(monkeypatch, bad):
    with pytest.raises(tickwire.InvalidRequest, match=r"num_threads=.*from 1 to"):
        tickwire.make_vec("CartPole-v1", 2, num_threads=bad)
    monkeypatch.setenv("TICKWIRE_NUM_THREADS", f"{bad}x")
    with pytest.raises(tickwire.InvalidRequest, match=r"TICKWIRE_NUM_THREADS=.*from 1 to"):
        tickwire.make_vec("CartPole-v1", 2)


def test_the_threads_work_after_send_returns_and_sleep_once_they_are_done():
    code = """
        import time, tickwire
        def others():
            return time.process_time() - time.thread_time()
        envs = tickwire.make_vec("ALE/Pong-v5", 4, num_threads=2, decision_period=1000)
        envs.reset(seed=0)
        before = others()
        envs.send([0] * 4)
        while others() - before < 0.01:  # only the pool can end this loop
            time.sleep(0.01)
        envs.recv()
        time.sleep(0.1)
        before = others()
        time.sleep(0.3)
        print(others() - before < 0.001)
    """
    assert python(code, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}) == ["True"]


def test_a_forked_child_goes_on_with_its_own_copy_while_threads_are_at_work():
    code = """
        import os, threading, warnings, tickwire
        warnings.simplefilter("ignore", DeprecationWarning)
        envs, busy = (tickwire.make_vec("ALE/Pong-v5", 6, num_threads=3) for _ in range(2))
        envs.reset(seed=0), busy.reset(seed=0)

        def keep_stepping():
            while threading.main_thread().is_alive():
                busy.step([0] * 6)

        def next_two():
            return envs.recv()[0].tobytes() + envs.step([3] * 6)[0].tobytes()

        threading.Thread(target=keep_stepping).start()
        alike = 0
        for _ in range(25):
            envs.send([2] * 6)
            reader, writer = os.pipe()
            if not (child := os.fork()):
                ticks = busy.observe(), busy.step([0] * 6)[4]["episode_ticks"].tolist()
                os.write(writer, str(hash(next_two()) * (len(set(ticks[1])) == 1)).encode())
                os._exit(0)
            os.close(writer)
            alike += int(os.read(reader, 100)) == hash(next_two())
            os.waitpid(child, 0)
        print(alike)
    """
    assert python(code) == ["25"]


def test_a_script_may_end_or_drop_a_batch_while_its_threads_work():
    code = """
        import gc, tickwire
        for _ in range(3):
            envs = tickwire.make_vec("ALE/Pong-v5", 8, decision_period=200)
            gc.collect()
            envs.reset(seed=0)
            envs.send([0] * 8)
        print("done")
    """
    assert python(code) == ["done"]


@pytest.mark.slow
def test_eight_processes_with_a_pool_each_get_the_same_bytes():
    code = """
        import hashlib, tickwire
        envs = tickwire.make_vec("ALE/Pong-v5", 8, preset="dqn", num_threads=4)
        envs.reset(seed=0)
        print(hashlib.md5(b"".join(envs.step([n % 6] * 8)[0] for n in range(200))).hexdigest())
    """
    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        assert list(threads.map(python, [code] * 8)) == [python(code)] * 8


def test_what_memory_could_never_hold_is_refused():
    with pytest.raises(tickwire.InvalidRequest, match=r"MiB of memory.*fewer agents"):
        tickwire.make_vec("ALE/Pong-v5", 10**9)
    with tickwire.make("ALE/Pong-v5", stack=64) as env:
        env.reset(seed=0)
        with pytest.raises(tickwire.InvalidRequest, match=r"MiB of memory.*fewer steps"):
            env.rollout(np.zeros(10**7, np.uint8))


@pytest.mark.system
@pytest.mark.timeout(900)
def test_threadsanitizer_finds_no_race(tmp_path):
    package = tmp_path / "tickwire_engine"
    shutil.copytree(Path(tickwire_engine.__file__).parent, package)
    build = runpy.run_path(str(ROOT / "engine/core/compile.py"))
    build["compile_library"](["gcc"], ["-O1", "-g", "-fsanitize=thread"], package / "core.so")
    shutil.copy(package / "core.so", package / "core-avx2.so")
    code = f"""if True:
        import tickwire, tickwire_engine
        assert tickwire_engine.__file__.startswith({str(tmp_path)!r})
        options = dict({SHORT_GAMES}, batch_size=2, num_threads=4)
        for games, delay in ((["ALE/Breakout-v5"], 0), (["ALE/Pong-v5", "ALE/Qbert-v5"], 1)):
            envs = tickwire.make_vec(games, 6, action_delay=delay, **options)
            envs.reset(seed=0)
            for _ in range(35):
                envs.step([2] * 6)
            envs.restore(envs.snapshot())
            envs.send([0] * 6)
            for _ in range(90):
                envs.send([1, 2], envs.recv()[4]["env_id"])
            envs.close()
    """
    runtime = subprocess.check_output(["gcc", "-print-file-name=libtsan.so"], text=True).strip()
    # This version of the sanitizer cannot start where addresses are random in 32 bits.
    command = ["setarch", "-R", "env", f"LD_PRELOAD={runtime}", sys.executable, "-c", code]
    variables = {"OPENBLAS_NUM_THREADS": "1", "TSAN_OPTIONS": "halt_on_error=1"}
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
