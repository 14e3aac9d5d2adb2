"""From a page's contents to its file."""

from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from streamcp import __version__
from streamcp._replacing import replace_file
from streamcp._text import printable
from streamcp.page.contents import Contents, PlanLine
from streamcp.page.document import Packed, pack, watched_places
from streamcp.page.records import error_ratio
from streamcp.page.wording import amount, decimals_for, share

LACKS_EXTRA = "a page needs Jinja2 and Plotly: install streamcp's `plot` extra"
N_PLAN_LINES = 4
N_CONCERNS_IN_VIEW = 4
MAX_CONCERNS = 200
SCRIPTS = "numbers.js", "charts.js", "table.js", "explorer.js"


def has_extra() -> bool:
    return all(find_spec(name) for name in ("jinja2", "plotly"))


def write_page(contents: Contents, path: Path) -> None:
    """Replace the file in one step, so that a reader never opens half a page."""
    replace_file(path, rendered(contents).encode())


def rendered(contents: Contents) -> str:
    """Fill the template. The chart library's script goes in whole, from its installed package."""
    import jinja2
    from plotly.offline import get_plotlyjs

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(amount=amount, share=share, count="{:,}".format, text=printable)
    packed = pack(contents)
    plan = contents.plan
    return environment.from_string(_asset("page.html")).render(
        page=contents,
        headline=plan.headline and _plan_line(contents, packed, plan.headline),
        lines=[_plan_line(contents, packed, line) for line in plan.lines[:N_PLAN_LINES]],
        concerns=_concerns(contents, packed),
        n_in_view=N_CONCERNS_IN_VIEW,
        n_series=sum(len(level.names) for level in contents.levels),
        n_shown=len(packed.numbers),
        error_ratio=error_ratio,
        version=__version__,
        style=_asset("page.css"),
        data=packed.text,
        library=get_plotlyjs(),
        scripts=list(map(_asset, SCRIPTS)),
    )


def _asset(name: str) -> str:
    return files("streamcp.page").joinpath("assets", name).read_text("utf-8")


def _plan_line(contents: Contents, packed: Packed, line: PlanLine) -> dict[str, Any]:
    level = contents.levels[line.level]
    name = level.names[line.position]
    decimals = decimals_for(*np.array([[line.value], [line.lower], [line.upper]]))
    return {
        "name": name,
        "number": packed.numbers.get((line.level, line.position)),
        "when": line.when,
        "value": amount(line.value, decimals),
        "interval": f"{amount(line.lower, decimals)} to {amount(line.upper, decimals)}",
    }


def _concerns(contents: Contents, packed: Packed) -> list[dict[str, Any]]:
    """Give each the number of its series, if the page has that. A lone series needs no name."""
    places = watched_places(contents)
    is_alone = len(places) == 1 and len(contents.levels) == 1
    return [
        {
            "kind": one.kind,
            "name": None if is_alone else one.series,
            "number": packed.numbers.get(places[one.series]) if one.series in places else None,
            "text": one.text,
        }
        for one in contents.concerns[:MAX_CONCERNS]
    ]
