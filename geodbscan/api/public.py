"""What every public call shares: a signature made from the declared options, and its messages."""

import inspect
import logging
import textwrap
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_args

from geodbscan._core.workers import Progress, Workers, thread_count
from geodbscan.errors import InputError
from geodbscan.options.declared import options_of
from geodbscan.options.settings import Settings
from geodbscan.options.spelling import spelled, with_keywords
from geodbscan.study.city import City
from geodbscan.study.engine import Engine
from geodbscan.study.source import TripSource

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
log = logging.getLogger("geodbscan")


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function's errors name keywords, and spell out its `**options: Unpack[...]`.

    Editors read the options from that annotation. `help()` and notebooks get them as keywords with
    defaults, and their help takes the place of {options} in the docstring.
    """
    signature = _with_options(function)

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as fault:
            name = function.__qualname__.removesuffix(".__init__")
            raise TypeError(f"{name}() {fault}") from None
        try:
            return function(*arguments, **keywords)
        except InputError as fault:
            fault.args = (spelled(str(fault)),)
            raise

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _with_options(function: Callable[..., Any]) -> inspect.Signature:
    """The function's signature with a keyword for each option. Also fills in its docstring."""
    signature = inspect.signature(function)
    *own, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return signature
    (declared,) = get_args(last.annotation)
    options, types = options_of(declared), declared.__annotations__
    keywords = [
        last.replace(
            name=name,
            kind=last.KEYWORD_ONLY,
            default=option.default,
            annotation=get_args(types[name])[0],
        )
        for name, option in options.items()
    ]
    helps = (
        textwrap.fill(with_keywords(option.help), 92, subsequent_indent="    ")
        for option in options.values()
    )
    listed = "\n".join(f"{name}\n    {text}" for name, text in zip(options, helps, strict=True))
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{options}", listed)
    return signature.replace(parameters=sorted([*keywords, *own], key=lambda p: p.kind))


def warn(warnings: Iterable[str]) -> None:
    """Log warnings, with options named as the caller knows them."""
    for warning in warnings:
        log.warning(spelled(warning))


def open_city(
    source: TripSource, settings: Settings, client: Any, progress: Progress | None
) -> City:
    """A city of these trips, held here or on the client's cluster. Nothing is read yet."""
    return City(source, start_engine(client, settings["n_jobs"], progress))


def start_engine(client: Any, n_jobs: int | None, progress: Progress | None) -> Engine:
    """This process's threads or, with a Dask client, its cluster."""
    workers = Workers(thread_count(n_jobs), progress)
    if client is None:
        return Engine.here(workers)
    from geodbscan.distributed.engine import cluster_engine

    return cluster_engine(client, workers)


def refuse_on_cluster(city: City, settings: Settings) -> None:
    """Raise an InputError if the city is on a cluster, and its clustering needs one process."""
    if city.engine.client is not None:
        from geodbscan.distributed.cluster import refuse_local_options

        refuse_local_options(settings["method"], settings["eps_m"])
