import asyncio

import psutil
import uvloop

from tests.servers import eventually, is_alive
from tickwire_server.workers import commands
from tickwire_server.workers.worker import Worker


def test_a_death_is_noticed_behind_an_unread_answer_and_with_a_command_unread():
    answered = []

    async def run():
        death = asyncio.get_running_loop().create_future()
        worker = Worker(death.set_result)
        process = psutil.Process(worker.pid)
        try:
            # Nothing is awaited until the worker is dead, so the event loop finds all this at once.
            worker.submit(1, commands.Checkpoint(), None, lambda *_: answered.append("first"))
            eventually(lambda: worker.beats >= 3)  # it has started, run that, and answered
            process.suspend()
            eventually(lambda: process.status() == psutil.STATUS_STOPPED)
            worker.submit(1, commands.Checkpoint(), None, lambda *_: answered.append("second"))
            process.kill()
            eventually(lambda: not is_alive(process))
            return await asyncio.wait_for(death, 10)
        finally:
            worker.stop()

    assert uvloop.run(run()).cause == "died of signal 9"
    assert answered == ["first"]
