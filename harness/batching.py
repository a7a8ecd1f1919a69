"""Turns Inspect's many concurrent single calls into a few batched ones."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

# One thread for the whole process: two batches at once would fight over the same cores.
_COMPUTE = ThreadPoolExecutor(max_workers=1, thread_name_prefix="witbench")


class Batcher(Generic[In, Out]):
    """Runs `work` off the event loop on all that came before a pause of `quiet` seconds."""

    def __init__(self, work: Callable[[list[In]], Sequence[Out]], quiet: float = 0.05) -> None:
        self._work, self._quiet = work, quiet
        self._waiting: list[tuple[In, asyncio.Future[Out]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, request: In) -> Out:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Out] = loop.create_future()
        self._waiting.append((request, future))
        if self._worker is None or self._worker.done():
            self._worker = loop.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while self._waiting:
            await self._until_quiet()
            batch = [(request, future) for request, future in self._waiting if not future.done()]
            self._waiting = []
            if batch:
                await self._run(batch)

    async def _until_quiet(self) -> None:
        # Two pauses in a row, because a busy event loop can sleep through one.
        pauses, seen = 0, 0
        while pauses < 2:
            await asyncio.sleep(self._quiet / 2)
            pauses, seen = pauses + 1 if len(self._waiting) == seen else 0, len(self._waiting)

    async def _run(self, batch: list[tuple[In, asyncio.Future[Out]]]) -> None:
        requests, futures = zip(*batch, strict=True)
        try:
            results = await asyncio.get_running_loop().run_in_executor(
                _COMPUTE, self._work, list(requests)
            )
            answered = list(zip(futures, results, strict=True))
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
        else:
            for future, result in answered:
                if not future.done():
                    future.set_result(result)
