"""Turns Inspect's many concurrent single calls into a few batched ones."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

# One thread for the whole process: two batches at once would fight over the same cores.
_COMPUTE = ThreadPoolExecutor(max_workers=1, thread_name_prefix="witbench")
_listener: ContextVar[Callable[[int], None]] = ContextVar("listener", default=lambda _: None)


def report_progress(amount: int) -> None:
    """Long work calls this between steps. It raises once nobody waits, as after Ctrl-C."""
    _listener.get()(amount)


class Batcher(Generic[In, Out]):
    """Runs `work` off the event loop on all that came before a pause of `quiet` seconds."""

    def __init__(
        self,
        work: Callable[[list[In]], Sequence[Out]],
        quiet: float = 0.05,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._work, self._quiet, self._on_progress = work, quiet, on_progress
        self._waiting: list[tuple[In, asyncio.Future[Out]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._progress = 0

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

        def listen(amount: int) -> None:
            if all(future.done() for future in futures):
                raise InterruptedError
            self._progress += amount

        def work() -> Sequence[Out]:
            _listener.set(listen)
            return self._work(list(requests))

        results = asyncio.wrap_future(_COMPUTE.submit(work))
        try:
            while not results.done():
                await asyncio.wait([results], timeout=1)
                self._on_progress(self._progress)
            for future, result in list(zip(futures, results.result(), strict=True)):
                if not future.done():
                    future.set_result(result)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
        finally:
            results.cancel()
