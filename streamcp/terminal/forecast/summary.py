"""What `forecast` says on standard error: what it found and did, or how it would have done."""

from pathlib import Path

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from streamcp.forecasting.panel.scores.validation import Validation, scores
from streamcp.online.charts import quantile_columns
from streamcp.online.cross_validation import Validated
from streamcp.online.outlook import Outlook
from streamcp.terminal import figures
from streamcp.terminal.console import print_facts, stderr
from streamcp.terminal.forecast.run import ForecastRun
from streamcp.terminal.job.attention import Attention, unusual_facts

MAX_LINES = 12
_TITLES = {"bias": "Bias", "mae": "MAE", "mase": "MASE", "pinball": "Pinball"}


def show(
    outlook: Outlook, n_totals: int, run: ForecastRun, attention: Attention, path: Path | None
) -> None:
    """For the outlook of the steps, and so many totals of those."""
    panel = run.panel
    tally = run.tally
    level = figures.percent(panel.settings.level)
    overall = panel.accounts.overall
    n_skipped = panel.forecasts.n_skipped
    history = f"{tally.n_rows:,} rows read; {len(panel.memory.histories):,} series"
    if n_skipped:
        history += f"; {n_skipped:,} rows so far had no label"
    coverage = (
        f"no {level} interval has met its label yet: --validate shows how they would have done"
    )
    if overall.n_labels:
        coverage = f"{overall.coverage:.1%} of {overall.n_labels:,} at a level of {level}; "
        coverage += f"this run settled {tally.n_settled:,}"
    totals = f"{n_totals:,}, whose intervals are not guaranteed" if n_totals else ""
    facts = [
        *attention.facts(),
        ("History", history),
        ("Step", _pace(outlook)),
        ("Features", ", ".join(map(str, panel.memory.features[:40]))),
        ("Forecasts", f"{len(outlook):,}, up to {run.horizon:,} steps ahead"),
        ("Totals", totals),
        ("Adjusted", _adjusted(outlook)),
        ("Why", outlook.in_words()),
        ("Coverage", coverage),
        ("Alarms", attention.alarms() if tally.n_settled else ""),
        *unusual_facts(tally.unusual),
        ("State", f"{path}, with {len(panel.forecasts):,} forecasts open" if path else ""),
    ]
    print_facts(stderr, [fact for fact in facts if fact[1]])


def _adjusted(outlook: Outlook) -> str:
    if outlook.ahead.unadjusted is None:
        return ""
    n_changed = np.count_nonzero(~np.isclose(outlook.mean, outlook.basis.unadjusted_means()))
    return f"{n_changed:,} of the forecasts moved. The guarantee is for the model's own"


def show_scores(found: Validated, validation: Validation) -> None:
    """Neighbouring horizons share a line if there are many."""
    outlook, _, columns = found
    horizons = columns["horizon"]
    levels = quantile_columns(columns)
    reach = validation.panel.settings.horizon or 1
    width = -(-reach // MAX_LINES)
    starts, groups = np.unique((horizons - 1) // width * width + 1, return_inverse=True)
    names = [f"{h}-{min(h + width - 1, reach)}" if width > 1 else str(h) for h in starts.tolist()]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0))
    for title in ("Horizon", "n", "Coverage", *_TITLES.values()):
        table.add_column(title, justify="left" if title == "Horizon" else "right", no_wrap=True)
    overall = scores(columns, levels, np.zeros_like(groups))
    lines = [(names, scores(columns, levels, groups))] * (len(names) > 1) + [(["All"], overall)]
    for titles, means in lines:
        for k, title in enumerate(titles):
            cells = [
                Text.assemble(
                    _figure(means[name][k]), (f" ({_figure(means['baseline_' + name][k])})", "dim")
                )
                for name in _TITLES
            ]
            table.add_row(title, f"{means['n'][k]:,}", f"{means['coverage'][k]:.1%}", *cells)
    facts = [("Series", f"{len(validation.panel.memory.histories):,}"), ("Step", _pace(outlook))]
    if outlook.is_total:
        facts.append(("Totals", f"{len(horizons):,}, by the horizon of their last step"))
    if levels:
        shares = (
            f"{np.mean(columns['label'] <= columns[name]):.1%} at most {name}" for name in levels
        )
        facts.append(("Labels", "; ".join(shares)))
    if foreknown := validation.foreknown():
        facts.append(("Known ahead", f"the real future of {', '.join(map(str, foreknown[:40]))}"))
    print_facts(stderr, facts)
    stderr.print(table)
    wapes = (f"{overall[name].item():.1%}" for name in ("wape", "baseline_wape"))
    stderr.print(
        "In brackets: the seasonal naive forecast. WAPE is {} ({}). Coverage aims at {}.".format(
            *wapes, figures.percent(validation.panel.settings.level)
        ),
        style="dim",
    )


def _pace(outlook: Outlook) -> str:
    lengths = list(map(str, outlook.seasons))
    seasons = " and ".join(filter(None, [", ".join(lengths[:-1]), *lengths[-1:]]))
    return outlook.axis.step_text + (f"; seasons of {seasons} steps" if seasons else "; no season")


def _figure(value: float) -> str:
    return figures.amount(value) if np.isfinite(value) else "-"
