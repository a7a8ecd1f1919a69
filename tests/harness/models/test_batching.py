import asyncio
import threading
import time

from witbench.harness.models.batching import Batcher, report_progress


def together(batcher, requests):
    async def submit():
        answers = asyncio.gather(*map(batcher.submit, requests), return_exceptions=True)
        return await asyncio.wait_for(answers, 5)

    return asyncio.run(submit())


def test_concurrent_calls_share_a_batch_and_get_their_own_results():
    batcher = Batcher(lambda batch: [(n, len(batch)) for n in batch], quiet=0.002)
    assert together(batcher, range(50)) == [(n, 50) for n in range(50)]


def test_an_error_reaches_its_whole_batch_and_no_later_one():
    batcher = Batcher(lambda batch: [6 // n for n in batch], quiet=0.002)
    assert [type(result) for result in together(batcher, [1, 0])] == [ZeroDivisionError] * 2
    assert together(batcher, [2, 3]) == [3, 2]


def test_calls_made_during_a_batch_form_the_next_without_the_cancelled():
    started, release, batches = threading.Event(), threading.Event(), []

    def work(batch):
        started.set()
        release.wait(5)
        batches.append(batch)
        return batch

    async def scenario():
        batcher = Batcher(work, quiet=0.002)
        running = asyncio.create_task(batcher.submit("running"))
        await asyncio.to_thread(started.wait, 5)
        dropped, kept = (asyncio.create_task(batcher.submit(name)) for name in ("dropped", "kept"))
        await asyncio.sleep(0)
        running.cancel()
        dropped.cancel()
        release.set()
        return await asyncio.wait_for(kept, 5)

    assert asyncio.run(scenario()) == "kept"
    assert batches == [["running"], ["kept"]]


def test_long_work_reports_its_progress_and_ends_when_nobody_waits():
    steps, seen = [], []

    def work(batch):
        for step in range(batch[0]):
            report_progress(7)
            steps.append(step)
            time.sleep(0.002)
        return batch

    async def scenario():
        batcher = Batcher(work, quiet=0.002, on_progress=seen.append)
        endless = asyncio.create_task(batcher.submit(5000))
        while len(steps) < 3:
            await asyncio.sleep(0.002)
        endless.cancel()
        return await batcher.submit(0)

    assert asyncio.run(scenario()) == 0
    assert seen[-1] == 7 * len(steps)
    assert len(steps) < 5000
