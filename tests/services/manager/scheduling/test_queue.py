import asyncio
import itertools

from prometheus_client.parser import text_string_to_metric_families

from services.manager.scheduling.queue import PATIENCE, Room, ServerQueue
from tests.crew import until
from tests.scripted_ollama import chunk, last_chunk


class Bench:
    def __init__(self, parallel=1, models=3, memory=100):
        self.order, self.unloaded, self.working = [], [], []
        self.queue = ServerQueue(Room(10, parallel, models, memory), self.unload)

    async def unload(self, model):
        self.unloaded.append(model)

    async def call(self, model, name=None, background=False):
        async with self.queue.turn(model, 10, background=background):
            assert set(self.working) <= {model}
            self.working.append(model)
            self.order.append(name or model)
            await asyncio.sleep(0)
            self.working.remove(model)


async def test_calls_are_grouped_by_model_and_one_is_unloaded_only_on_a_switch():
    bench = Bench(parallel=2, memory=15)
    await asyncio.gather(*map(bench.call, "abcd" * 20))
    assert len(list(itertools.groupby(bench.order))) <= 5
    assert bench.unloaded == [model for model, _ in itertools.groupby(bench.order)][:-1]


async def test_models_that_fit_together_stay_loaded():
    bench = Bench()
    for model in "abcabc":
        await bench.call(model)
    assert (bench.unloaded, bench.queue.status().loads) == ([], 3)


async def test_people_go_before_background_work_and_checks_run_alone():
    bench = Bench()
    calls = [bench.call("a", "first"), bench.call(None, "check", True), bench.call("b", "person")]
    await asyncio.gather(*calls)
    assert bench.order == ["first", "person", "check"]


async def test_a_steady_stream_of_calls_starves_no_one():
    bench = Bench(parallel=2)

    async def busy():
        for _ in range(50):
            await bench.call("a")

    await asyncio.gather(busy(), busy(), busy(), bench.call("b", background=True))
    assert bench.order.index("b") <= PATIENCE + 3


async def test_a_cancelled_call_gives_up_its_place():
    bench = Bench()
    async with bench.queue.turn("a"):
        waiting = asyncio.create_task(bench.call("b"))
        await asyncio.sleep(0)
        waiting.cancel()
    await bench.call("c")
    assert bench.order == ["c"]


async def test_a_full_queue_is_a_429_and_the_figures_show_it(idle_crew):
    idle_crew.environ |= {"HOMECREW_QUEUE": "2", "HOMECREW_PARALLEL": "1"}
    crew, gate = await idle_crew.start(), asyncio.Event()
    crew.ollama.say([gate, chunk("Done."), last_chunk()])
    sending = asyncio.gather(crew.send(), crew.send())

    async def one_waits():
        return (await crew.get("/status")).json()["queues"][crew.ollama.url]["waiting"] == 1

    await until(one_waits)
    refused = await crew.send()
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
    gate.set()
    assert [response.status_code for response in await sending] == [200, 200]
    families = text_string_to_metric_families((await crew.get("/metrics")).text)
    values = {sample.name: sample.value for family in families for sample in family.samples}
    assert [
        values[f"homecrew_{name}"] for name in ("reply_tokens_total", "model_loads_total", "strikes")
    ] == [10, 1, 0]
