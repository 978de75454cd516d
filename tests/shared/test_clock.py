import asyncio
import math
import time

import pytest
import uvloop

from shared.clock import Alarm, awake_timeout

each_loop = pytest.mark.parametrize("run", [asyncio.run, uvloop.run])


@each_loop
def test_a_timeout_ends_work_that_takes_too_long(run):
    async def wait():
        async with awake_timeout(0.2):
            await asyncio.Event().wait()

    began = time.monotonic()
    with pytest.raises(TimeoutError):
        run(wait())
    assert time.monotonic() - began >= 0.17


@each_loop
@pytest.mark.parametrize("limit", [0.5, math.inf])
def test_time_in_which_the_process_stood_still_is_not_counted(run, limit):
    async def sleep_through():
        async with awake_timeout(limit) as alarm:
            asyncio.get_running_loop().call_soon(time.sleep, 1.5)
            for _ in range(3):
                await asyncio.sleep(0.01)
            return alarm.elapsed

    assert 0 < run(sleep_through()) < min(limit, 1.4)


async def test_an_alarm_rings_once_and_not_after_a_reset_or_its_block():
    rung = asyncio.Queue()
    with Alarm(0, lambda: rung.put_nowait("left")):
        pass
    with Alarm(0, lambda: rung.put_nowait("reset")) as put_off:
        put_off.reset(600)
        with Alarm(0.05, lambda: rung.put_nowait("due")) as due:
            assert await rung.get() == "due"
            await asyncio.sleep(0.1)
    assert (rung.empty(), put_off.has_rung, due.has_rung, due.elapsed) == (True, False, True, 0.05)


async def test_a_paused_alarm_counts_nothing():
    async with awake_timeout(0.1) as alarm:
        with alarm.paused():
            await asyncio.sleep(0.2)
    assert not alarm.has_rung
