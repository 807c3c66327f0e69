"""Running jobs on a Dask cluster, in order and with bounded memory."""

import logging
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any, Self, TypeVar

from polyvec.core.compute import Compute, usable_cores
from polyvec.core.errors import PolyvecError
from polyvec.core.progress import gathered_notices, notice

Result = TypeVar("Result")

LOCAL, LOOPBACK = "local", "127.0.0.1"
AHEAD = 8  # jobs for each worker, so that a long one does not idle the others
CORES_A_WORKER = 4  # of a local cluster; each worker holds its own copy of the models
_one_at_a_time = threading.Lock()  # a job uses all of its worker's threads


class Workers:
    """`scheduler` is an address, or "local" for a new cluster. It connects when the first job comes."""

    def __init__(self, scheduler: str, compute: Compute) -> None:
        if not find_spec("distributed"):
            raise PolyvecError('A scheduler needs polyvec\'s extra: pip install ".[dask]".')
        self._scheduler, self._compute, self._opened = scheduler, compute, ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def map(self, jobs: Iterable[Callable[[Compute], Result]]) -> Iterator[Result]:
        """Each job is called with its worker's hardware. Dask runs a job again if its worker dies."""
        running, most = deque[Any](), 0
        for job in jobs:
            # As bytes, or Dask would search every item for futures.
            packed = pickle.dumps((job, self._compute))
            with warnings.catch_warnings(action="ignore"):  # that a job is large
                running.append(self._client.submit(run, own_version(), packed, pure=False))
            if len(running) > most:
                most = AHEAD * max(1, len(self._client.nthreads()))
            while len(running) > most or (running and running[0].done()):
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def _result(self, future: Any) -> Any:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            result, notices = pickle.loads(future.result())
        except KilledWorker as error:
            raise PolyvecError(
                "One job has killed several workers, probably for want of memory. Give each about 3 GB."
            ) from error
        except CancelledError as error:
            raise PolyvecError(f"Lost the scheduler {self._scheduler}. Run the command again.") from error
        for text in notices:
            notice(text)
        return result

    @cached_property
    def _client(self) -> Any:
        from distributed import Client

        cluster = self._local_cluster() if self._scheduler == LOCAL else self._scheduler
        try:
            client = self._opened.enter_context(Client(cluster, set_as_default=False))
        except (OSError, ValueError, TypeError) as error:
            raise PolyvecError(
                f"Cannot reach a Dask scheduler at {self._scheduler} ({error}). "
                "Give an address such as tcp://HOST:8786, or local."
            ) from error
        if not client.nthreads():
            notice(f"The scheduler {self._scheduler} has no workers yet. Waiting for one.")
        return client

    def _local_cluster(self) -> Any:
        """A worker for each GPU. It has keys of its own, so no other user of the machine can send a job."""
        import dask
        from distributed import LocalCluster

        cores = self._compute.threads or usable_cores()
        count = gpus_for(self._compute) or min(cores, max(2, cores // CORES_A_WORKER))
        # Even without a dashboard, Dask would serve pages about its jobs.
        no_pages: Any = {f"distributed.{own}.http.routes": [] for own in ("scheduler", "worker")}
        self._opened.enter_context(dask.config.set(no_pages))
        with warnings.catch_warnings(action="ignore"):  # that the port for those pages is taken
            cluster = LocalCluster(
                host=LOOPBACK,
                dashboard_address=None,
                security=True,
                processes=True,
                n_workers=count,
                threads_per_worker=max(1, cores // count),
                memory_limit=None,
                silence_logs=logging.CRITICAL,
            )
        return self._opened.enter_context(cluster)


def workers_at(scheduler: str | None, compute: Compute) -> AbstractContextManager[Workers | None]:
    return Workers(scheduler, compute) if scheduler else nullcontext()


@cache
def own_version() -> str:
    from importlib.metadata import version

    return version("polyvec")


def gpus_for(compute: Compute) -> int:
    if compute.device not in ("auto", "cuda"):
        return 0
    import torch

    return torch.cuda.device_count()


def run(wanted: str, packed: bytes) -> bytes:
    """On a worker."""
    from distributed import get_worker

    if wanted != (found := own_version()):
        raise PolyvecError(f"A worker has polyvec {found}, and this is {wanted}. Install the same on all.")
    (job, compute), worker = pickle.loads(packed), get_worker()
    compute = replace(compute, threads=worker.state.nthreads)
    if isinstance(worker.name, int) and (gpus := gpus_for(compute)):  # as a local cluster names them
        compute.device = f"cuda:{worker.name % gpus}"
    with _one_at_a_time, gathered_notices() as notices:
        return pickle.dumps((job(compute), notices))
