"""Hold a part's arrays in files on its worker, and map them into memory for each task.

A plan goes over its parts some forty times. Once they outgrow a worker's memory, Dask would write
all of each part out and read it back every time. Here an array is written once, a task reads only
the columns that it uses, and the system keeps as much in memory as there is room for.
"""

import io
import mmap
import os
import pickle
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np
from distributed import WorkerPlugin, get_worker
from distributed.protocol.serialize import dask_deserialize, dask_serialize

from geodbscan.errors import InputError

#: A smaller array is not worth a file.
LEAST_FILE_BYTES = 1 << 16
#: Gives an array, and keeps its file for as long as it lives.
_Source: TypeAlias = Callable[[], Any]
#: By an array's id: the array, so that the id stays its own, and where it came from.
_Known: TypeAlias = dict[int, tuple[Any, _Source]]


class _File:
    """An array in the worker's own folder, which Dask clears when the worker ends."""

    def __init__(self, array: Any) -> None:
        folder = get_worker().local_directory
        self._path = os.path.join(folder, f"geodbscan-{uuid4().hex}")
        self._shape, self._dtype = array.shape, array.dtype
        weakref.finalize(self, _remove, self._path)
        try:
            array.tofile(self._path)
        except OSError as fault:
            raise InputError(
                f"A worker cannot write to {folder}: {fault.strerror or fault}. "
                "Make room, or start the workers with another --local-directory."
            ) from None

    def __call__(self) -> Any:
        with open(self._path, "rb", buffering=0) as file:  # Changes to the map never reach it.
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return np.ndarray(self._shape, self._dtype, mapped)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _source(array: Any) -> _Source:
    if array.strides == (0,):  # One value for every row takes no room.
        return partial(np.broadcast_to, array[0], len(array))
    return _File(array) if array.nbytes >= LEAST_FILE_BYTES else array.copy


class _Pickler(pickle.Pickler):
    """Leaves the large arrays out, and notes their `sources`."""

    def __init__(self, file: io.BytesIO, known: _Known) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._known = known
        self.sources: dict[int, _Source] = {}

    def persistent_id(self, item: Any) -> int | None:
        if type(item) is not np.ndarray or item.dtype.hasobject or item.nbytes < LEAST_FILE_BYTES:
            return None
        if id(item) not in self._known:
            self._known[id(item)] = item, _source(item)
        self.sources[id(item)] = self._known[id(item)][1]
        return id(item)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, arrays: dict[int, Any]) -> None:
        super().__init__(file)
        self._arrays = arrays

    def persistent_load(self, key: int) -> Any:
        return self._arrays[key]


class Held:
    """A value whose arrays are in files. Sent to another process, it arrives as the value."""

    def __init__(self, value: Any, known: _Known) -> None:
        """Arrays that are `known` keep the files that they have."""
        pickler = _Pickler(rest := io.BytesIO(), known)
        pickler.dump(value)
        self._sources = pickler.sources
        self._rest = _source(np.frombuffer(rest.getvalue(), np.uint8))

    def value(self, known: _Known) -> Any:
        """The value, whose arrays become `known`."""
        arrays = {key: source() for key, source in self._sources.items()}
        known |= {id(array): (array, self._sources[key]) for key, array in arrays.items()}
        return _Unpickler(io.BytesIO(self._rest()), arrays).load()

    def __reduce__(self) -> tuple[Any, ...]:
        return itemgetter(0), ([self.value({})],)


class Keeper(WorkerPlugin):
    """Keeps each `Held` of a worker until its task is released, even if Dask has spilled it."""

    name, idempotent = "geodbscan-keeper", True

    def __init__(self) -> None:
        self.held: dict[Any, Held] = {}

    def transition(self, key: Any, start: str, finish: str, **details: Any) -> None:
        if finish in ("released", "forgotten"):
            self.held.pop(key, None)


_BY_ID: weakref.WeakValueDictionary[str, Held] = weakref.WeakValueDictionary()


def _spill(held: Held, context: Any = None) -> tuple[dict[str, str], list[bytes]]:
    """Spilling notes only which one it is. What is sent has a `context`, and is left to pickle."""
    if context is not None:
        raise NotImplementedError
    _BY_ID[str(id(held))] = held
    return {"id": str(id(held))}, []


dask_serialize.register(Held, _spill)
dask_deserialize.register(Held, lambda header, frames: _BY_ID[header["id"]])


def _values(known: _Known, part: Any) -> Any:
    if isinstance(part, list):
        return [_values(known, own) for own in part]
    return part.value(known) if isinstance(part, Held) else part


def call(holding: bool, function: Callable[..., Any], *parts: Any) -> Any:
    """The function's result for parts or lists of parts, as `Held` if `holding`."""
    known: _Known = {}
    result = function(*_values(known, list(parts)))
    if holding:
        worker: Any = get_worker()
        result = worker.plugins[Keeper.name].held[worker.get_current_task()] = Held(result, known)
    return result
