"""Remember results that are costly to make, by what they were made from."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Result = TypeVar("Result")

#: Besides its first result, this many of the latest are kept of each kind.
_RECENT_RESULTS = 3
#: Values of these types are the same if they are equal. Any other is the same only as itself.
_PLAIN_TYPES = (str, bytes, int, float, dict, list)


class Memory:
    """A small cache, which several threads may use.

    The first result of each kind is never forgotten. It comes from the study's own files, which
    are thus read once. A path counts as the same only if it is the very same object, so a file
    that is named afresh is read afresh.
    """

    def __init__(self) -> None:
        self._results: dict[Any, list[tuple[Sequence[Any], Any]]] = {}
        self._lock = threading.RLock()

    def recall(self, kind: Any, made_from: Sequence[Any], make: Callable[[], Result]) -> Result:
        """Give a remembered result, or make it and remember it.

        Parameters
        ----------
        kind
            Says what is made, such as "hotspots".
        made_from
            Everything that the result depends on.
        make
            Makes the result.
        """
        with self._lock:
            results = self._results.setdefault(kind, [])
            for known_from, result in results:
                if len(known_from) == len(made_from) and all(map(_is_same, known_from, made_from)):
                    return result  # type: ignore[no-any-return]
            result = make()
            results.append((made_from, result))
            del results[1:-_RECENT_RESULTS]
            return result

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function, unless its result for these arguments is remembered."""
        return self.recall(function, arguments, lambda: function(*arguments))


def _is_same(one: Any, other: Any) -> bool:
    are_plain = isinstance(one, _PLAIN_TYPES) and isinstance(other, _PLAIN_TYPES)
    return one is other or (are_plain and bool(one == other))
