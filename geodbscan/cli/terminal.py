"""Progress, warnings and faults on standard error; results on standard output."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import typer

from geodbscan.errors import InputError
from geodbscan.options.spelling import keeps_flags


def say(lines: Iterable[str], *, err: bool = False) -> None:
    """Names from files may hold control characters, which a terminal would act on."""
    stream = sys.stderr if err else sys.stdout
    for line in lines:
        stream.write("".join(c if c.isprintable() else " " for c in line) + "\n")


class _Notes(logging.Handler):
    """Prints what the package logs. All of it is a warning, but the note on compiling."""

    def emit(self, record: logging.LogRecord) -> None:
        label = "" if record.name.endswith("compiled") else "Warning: "
        say([label + record.getMessage()], err=True)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A callback that moves a bar, where there is a terminal to show one."""
    if not sys.stderr.isatty():
        yield lambda step, share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step, share: bar.update(task, description=step, completed=min(share, 0.99))


@contextmanager
def running() -> Iterator[Callable[[str, float], None]]:
    """Give a progress callback, within `faults_as_messages`."""
    with faults_as_messages(), _progress_bar() as progress:
        yield progress


@contextmanager
def faults_as_messages() -> Iterator[None]:
    """Print warnings, and turn a fault in the input into one message and status 2."""
    notes = _Notes()
    logging.getLogger("geodbscan").addHandler(notes)
    speaking = keeps_flags.set(True)
    try:
        yield
    except (InputError, MemoryError) as fault:
        no_room = "This run needs more memory than is free. Pass fewer files, or use --scheduler."
        say([f"Error: {fault if isinstance(fault, InputError) else no_room}"], err=True)
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        say(["Stopped."], err=True)
        raise typer.Exit(130) from None
    finally:
        keeps_flags.reset(speaking)
        logging.getLogger("geodbscan").removeHandler(notes)
