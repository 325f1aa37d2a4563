"""Make a command's flags and help from the declared options."""

import inspect
from collections.abc import Callable
from itertools import groupby
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from geodbscan.options import kinds
from geodbscan.options.declared import COMMON, OPTIONS, Option, options_of

Command = Callable[..., None]
_HELP_ALL = "help_all"


class GroupedCommand(TyperCommand):
    """Lists options by task, and ends with examples that are not rewrapped.

    A command that has --help-all lists only the common options under --help.
    """

    def format_options(self, ctx: Any, formatter: Any) -> None:
        def heading(parameter: Any) -> str:
            if parameter.name in OPTIONS:
                return OPTIONS[parameter.name].group
            return "Help" if parameter.name in ("help", _HELP_ALL) else "Arguments"

        def record(parameter: Any) -> tuple[str, str]:
            name, text = parameter.get_help_record(ctx)
            return name if name.startswith("-") else parameter.metavar, text

        shown = self.get_params(ctx)
        if any(one.name == _HELP_ALL for one in shown) and not ctx.meta.get(_HELP_ALL):
            shown = [one for one in shown if one.name in COMMON or one.name not in OPTIONS]
        for title, parameters in groupby(shown, heading):
            with formatter.section(title):
                formatter.write_dl(list(map(record, parameters)), col_max=24)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(
            "\nExamples:\n" + "".join(f"  {n}\n" for n in str(self.epilog).splitlines())
        )


def command(app: typer.Typer, *declared: type, examples: str) -> Callable[[Command], Command]:
    """Register a function whose `**options` are the declared ones, as they were typed."""

    def register(function: Command) -> Command:
        *own, _ = inspect.signature(function).parameters.values()
        flags = [_parameter(name, option) for name, option in options_of(*declared).items()]
        if len(flags) > len(COMMON):
            flags.append(_help_all_parameter())
        function.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        function.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return app.command(cls=GroupedCommand, epilog=inspect.cleandoc(examples))(function)

    return register


def _help_all_parameter() -> inspect.Parameter:
    def show(ctx: typer.Context, is_asked: bool) -> None:
        if is_asked:
            ctx.meta[_HELP_ALL] = True
            typer.echo(ctx.get_help())
            raise typer.Exit

    flag = typer.Option("--help-all", callback=show, is_eager=True, help="Show every option.")
    return inspect.Parameter(
        _HELP_ALL, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, flag]
    )


def _parameter(name: str, option: Option) -> inspect.Parameter:
    """Values stay text here, and are checked where those from Python and settings files are."""
    kind, is_switch = option.kind, option.kind is kinds.SWITCH
    flag = typer.Option(
        option.flag,
        metavar=kind.value_name,
        help=option.explained,
        show_default=False,
    )
    typed = bool if is_switch else list[str] | None if kind.repeatable else str | None
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if name == "out" else False if is_switch else None,
        annotation=Annotated[typed, flag],
    )


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, by keyword. A switch turns its default round."""
    return {
        name: not OPTIONS[name].default if value is True else value
        for name, value in options.items()
        if value not in (None, False, [])
    }
