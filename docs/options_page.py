"""Write options.md from the options' declarations."""

from itertools import groupby
from pathlib import Path

from geodbscan.options.declared import (
    OPTIONS,
    CarOptions,
    HotspotOptions,
    Option,
    RideOptions,
    options_of,
)

PAGE = Path(__file__).with_name("options.md")
_HEAD = """\
# Options

<!-- `make docs` writes this page from geodbscan/options/declared.py. -->

`geodbscan plan` takes all of these, except those marked ‡, which are for `fleet` alone. `fleet`
also takes `--out`, the options of the map, and those for reading and choosing trips. `tune` and
`compare` take `--out` and those marked †. `hotspots` takes those too, with the districts, the
landmarks, the map and `--scheduler`. `diff` takes `--out` and those for the map and for computing.

A plan's folder passes on the options marked * when it is given as `--base`. `--help` lists the
options that most people need, and `--help-all` lists them all.

Distances take m, km, ft or mi, and a bare number is metres. Shares are written as 80% or 0.8. The
keyword is the option's name in [Python](python.md) and in
[`settings.toml`](changing.md#repeating-a-plan).
"""
#: These are not keywords of `geodbscan.plan`.
_IN_PYTHON = {
    "out": "`save(folder)`",
    "scheduler": "`client`",
    "tiles": "`save(tiles=)`",
    "attribution": "`save(attribution=)`",
}


def _row(name: str, option: Option) -> str:
    typed = " ".join(filter(None, [option.flag, option.kind.value_name]))
    marks = "†" * (name in options_of(HotspotOptions)) + r"\*" * option.inherited
    marks += "‡" * (name in options_of(CarOptions, RideOptions))
    cells = f"`{typed}` {marks}".strip(), _IN_PYTHON.get(name, f"`{name}`"), option.explained
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def text() -> str:
    tables = (
        f"\n## {group}\n\n| Option | Keyword | Meaning |\n|---|---|---|\n"
        + "".join(_row(*option) for option in options)
        for group, options in groupby(OPTIONS.items(), lambda item: item[1].group)
    )
    return _HEAD + "".join(tables)


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
