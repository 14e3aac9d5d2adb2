"""The options for a table that a state remembers, besides what it knows of each column."""

import math
from dataclasses import replace
from typing import Any

from streamcp.files.sources.cells import fold
from streamcp.files.sources.form import TableForm
from streamcp.terminal.options import TableOptions

REMEMBERED = ("stages", "out_of_bounds", "no_header", "separator", "encoding", "time_format")
COUNTED = "count of rows"  # What the label is called under --count. No column holds it.


def completed(
    options: TableOptions, form: TableForm | None, bounds: tuple[float, float] | None
) -> TableOptions:
    """The options, with the state's in place of those that were left out."""
    if bounds and not (options.bounds or options.stages):
        options = replace(options, bounds=bounds)
    if options.count or (form and form.counts_rows):
        options = _counting(options, form)
    if form is None:
        return options
    held = {name: form.options[name] for name in REMEMBERED if name in form.options}
    options = replace(options, **{n: v for n, v in held.items() if not getattr(options, n)})
    if form.columns is None or not options.no_header:
        return replace(options, target=options.target or form.target)
    target = form.columns.target
    position = str(list(form.columns.columns).index(target) + 1)
    if options.target and fold(options.target) not in (fold(target), position):
        raise ValueError(f"--target contradicts the state, whose label is column {position}")
    return replace(options, target=target)


def remembered(options: TableOptions, before: dict[str, Any]) -> dict[str, Any]:
    """A later part of a file may lack the header without the next file's lacking it too."""
    now = {name: getattr(options, name) for name in REMEMBERED}
    return now | {"no_header": before.get("no_header", options.no_header)}


def _counting(options: TableOptions, form: TableForm | None) -> TableOptions:
    if options.target or options.stages:
        raise ValueError("with --count, each row counts as 1: leave out --target and --stages")
    if form and form.target:
        raise ValueError(f"--count contradicts the state, whose label is {form.target!r}")
    return replace(options, count=True, target=COUNTED, bounds=options.bounds or (0, math.inf))
