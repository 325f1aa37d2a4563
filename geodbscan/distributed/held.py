"""Hold a part's arrays in files on its worker, and map them into memory for each task.

A plan goes over its parts some forty times. Once they outgrow a worker's memory, Dask would write
all of each part out and read it back every time. Here an array is written once, a task reads only
the columns that it uses, and the system keeps as much in memory as there is room for.

Every task runs through `call`. It turns each `Held` argument back into its value, and can wrap the
result in a new one. A `Held` is the value's pickle, with each large array left out and written to a
file. An array that passes through a task as the same object keeps the file that it has. A file is
deleted when the last `Held` that uses it goes.

To Dask a `Held` is a small object like any other. If it sends one to another worker, or spills one
to disk, it pickles it. That gives the plain value, which tasks take just as well.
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
from distributed import get_worker

from geodbscan.errors import InputError

#: A smaller array is not worth a file.
LEAST_FILE_BYTES = 1 << 16
#: A function that gives a stored array. The array's file is kept for as long as the function is.
_Source: TypeAlias = Callable[[], Any]
#: The arrays that a task has met, by `id`, each with its source. The array is kept too, or else
#: Python could give its id to another.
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
        """The array, mapped into memory. Changes to it never reach the file."""
        with open(self._path, "rb", buffering=0) as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return np.ndarray(self._shape, self._dtype, mapped)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _source(array: Any) -> _Source:
    """Store an array: in a file if it is large, and otherwise in memory."""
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
    """Puts back the arrays that `_Pickler` left out."""

    def __init__(self, file: io.BytesIO, arrays: dict[int, Any]) -> None:
        super().__init__(file)
        self._arrays = arrays

    def persistent_load(self, key: int) -> Any:
        return self._arrays[key]


class Held:
    """A value whose arrays are in files. Once pickled, it comes back as the plain value."""

    def __init__(self, value: Any, known: _Known) -> None:
        """Arrays that are `known` keep the files that they have."""
        pickled = io.BytesIO()
        pickler = _Pickler(pickled, known)
        pickler.dump(value)
        self._sources = pickler.sources
        self._pickle = _source(np.frombuffer(pickled.getvalue(), np.uint8))

    def value(self, known: _Known) -> Any:
        """Rebuild the value, and add its arrays to those that are `known`."""
        arrays = {key: source() for key, source in self._sources.items()}
        known |= {id(array): (array, self._sources[key]) for key, array in arrays.items()}
        return _Unpickler(io.BytesIO(self._pickle()), arrays).load()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the value itself, since another process cannot use this one's files."""
        return itemgetter(0), ([self.value({})],)


def _values(known: _Known, part: Any) -> Any:
    """The argument with each `Held` replaced by its value, also inside lists."""
    if isinstance(part, list):
        return [_values(known, item) for item in part]
    return part.value(known) if isinstance(part, Held) else part


def call(holding: bool, function: Callable[..., Any], *parts: Any) -> Any:
    """Run one task on a worker.

    Parameters
    ----------
    holding
        Whether to keep the result on this worker as a `Held`.
    function, *parts
        The function and its arguments. Each `Held` among them, or in a list among them, is passed
        as its value.

    Returns
    -------
    object
        The function's result, as a `Held` if `holding`.
    """
    known: _Known = {}
    result = function(*_values(known, list(parts)))
    return Held(result, known) if holding else result
