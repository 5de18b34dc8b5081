"""Sends jobs to a Dask cluster. Code and data travel with them, so no disk need be shared."""

import atexit
import concurrent.futures as futures
import contextlib
import dataclasses
import functools
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from mousesim.runs import provenance, workers, writing
from mousesim.support import files, layout
from mousesim.support.errors import InputError, MousesimError, require_extra

MAX_DATA_BYTES = 1_000_000_000


def _contents(path: Path) -> dict[str, bytes]:
    inside = files.contents(path) if path.is_dir() else [path]
    if sum(file.stat().st_size for file in inside) > MAX_DATA_BYTES:
        raise InputError(
            f"{path} is over {MAX_DATA_BYTES:,} bytes, too much to pass to or from a worker"
        )
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in inside}


@functools.cache
def _store() -> Path:
    store = tempfile.mkdtemp(prefix="mousesim-")
    atexit.register(shutil.rmtree, store, ignore_errors=True)
    return Path(store)


@dataclasses.dataclass
class _Parcel:
    """A job with the data that it reads. It returns the job's result and the files written."""

    job: Any
    data: dict[Path, tuple[str, dict[str, bytes]]]
    version: str | None

    def __call__(self, item: Any) -> tuple[Any, dict[str, bytes]]:
        if (here := writing.versions().get("mousesim-neuro")) != self.version:
            raise InputError(f"a worker has mousesim {here}, and this process {self.version}")
        for path, (key, contents) in self.data.items():
            for name, content in contents.items():
                if not (_store() / key / name).exists():
                    files.write(_store() / key / name, content)
            files.COPIES[path] = _store() / key / path.name
        with tempfile.TemporaryDirectory() as temporary:
            (out := Path(temporary, "out")).mkdir()
            return dataclasses.replace(self.job, out=out)(item), _contents(out)


def _pack(job: Any) -> bytes:
    data = {p: (files.fingerprint(p), _contents(p)) for p in provenance.data_paths(job.scenario)}
    with contextlib.ExitStack() as undo:
        for name in {plugin.name for plugin in job.scenario.plugins if plugin.path is None}:
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return workers.pack(_Parcel(job, data, writing.versions().get("mousesim-neuro")))


def _results(client: Any, job: Any, items: Iterable[Any]) -> Iterator[Any]:
    packed = client.submit(bytes, _pack(job), pure=False)  # a task, so that it outlives a worker
    submit = functools.partial(client.get_executor(pure=False).submit, workers.call, packed)

    def ahead() -> int:
        return 8 + 3 * sum(client.nthreads().values())  # workers may join at any time

    for result, written in workers.unordered(submit, ahead, items):
        # The file that marks an item as finished goes last.
        marks = {layout.TRIALS: 1, layout.SUMMARIES: 2}
        for name in sorted(written, key=lambda name: marks.get(name.split("/")[1], 0)):
            target = job.out.joinpath(*name.split("/")[1:])
            if not target.resolve().is_relative_to(job.out.resolve()):
                raise MousesimError(f"a worker sent a file for outside the run folder: {name}")
            files.write(target, written[name])
        yield result


@contextlib.contextmanager
def connect(address: str) -> Iterator[workers.Map]:
    """Gives a `map` over the cluster whose scheduler is at `address`."""
    distributed = require_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, set_as_default=False, timeout=20)
    except (OSError, ValueError) as error:
        raise InputError(f"there is no Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield functools.partial(_results, client)
        except (distributed.KilledWorker, futures.CancelledError) as error:
            raise MousesimError(
                f"the cluster lost a task ({error}); --resume goes on from here"
            ) from None
