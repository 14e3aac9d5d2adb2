"""What `forecast` says on standard error: what it found and did, or how it would have done."""

from pathlib import Path

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from streamcp.job.horizons.validation import Columns, scores
from streamcp.online.charts import quantile_columns
from streamcp.online.forecaster import HorizonForecaster
from streamcp.online.outlook import Outlook
from streamcp.terminal import figures
from streamcp.terminal.console import print_facts, stderr
from streamcp.terminal.forecast.run import Run
from streamcp.terminal.job import unusual

MAX_LINES = 12
_TITLES = {"bias": "Bias", "mae": "MAE", "mase": "MASE", "pinball": "Pinball"}


def show(outlook: Outlook, run: Run, path: Path | None) -> None:
    model, counts, level = run.model, run.counts, figures.percent(run.model.confidence_level)
    n_settled = model.job.panel.accounts.overall.n_labels
    skipped = f"; {model.n_skipped:,} rows so far had no label" * bool(model.n_skipped)
    judged = f"{model.coverage:.1%} of {n_settled:,} at a level of {level}; "
    judged += f"this run settled {counts['n_settled']:,}"
    unjudged = (
        f"no {level} interval has met its label yet: --validate shows how they would have done"
    )
    weights = sorted(model.expert_weights.items(), key=lambda item: -item[1])
    facts = [
        (
            "History",
            f"{counts['n_rows']:,} rows read; {len(model.job.panel.histories):,} series{skipped}",
        ),
        ("Step", _pace(outlook)),
        ("Features", ", ".join(map(str, model.job.names[:40]))),
        ("Forecasts", f"{counts['n_forecasts']:,}, up to {model.horizon:,} steps ahead"),
        ("Totals", f"{len(outlook):,}, whose intervals are not guaranteed" * outlook.is_total),
        (
            "Experts",
            ", ".join(f"{name} {weight:.0%}" for name, weight in weights if weight >= 0.005),
        ),
        ("Coverage", judged if n_settled else unjudged),
        *unusual.facts(run.unusual),
        ("State", f"{path}, with {model.n_open:,} forecasts open" * bool(path)),
    ]
    print_facts(stderr, [fact for fact in facts if fact[1]])


def show_scores(outlook: Outlook, columns: Columns, model: HorizonForecaster) -> None:
    """Neighbouring horizons share a line if there are many."""
    horizons, levels = columns["horizon"], quantile_columns(columns)
    width = -(-model.horizon // MAX_LINES)
    starts, groups = np.unique((horizons - 1) // width * width + 1, return_inverse=True)
    names = [
        f"{h}-{min(h + width - 1, model.horizon)}" if width > 1 else str(h) for h in starts.tolist()
    ]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0))
    for title in ("Horizon", "n", "Coverage", *_TITLES.values()):
        table.add_column(title, justify="left" if title == "Horizon" else "right", no_wrap=True)
    overall = scores(columns, levels, np.zeros_like(groups))
    for titles, found in ((names, scores(columns, levels, groups)), (["All"], overall)):
        for k, title in enumerate(titles):
            cells = [
                Text.assemble(
                    _figure(found[name][k]), (f" ({_figure(found['baseline_' + name][k])})", "dim")
                )
                for name in _TITLES
            ]
            table.add_row(title, f"{found['n'][k]:,}", f"{found['coverage'][k]:.1%}", *cells)
    print_facts(stderr, [("Series", f"{len(outlook.keys):,}"), ("Step", _pace(outlook))])
    stderr.print(table)
    wapes = (f"{overall[name].item():.1%}" for name in ("wape", "baseline_wape"))
    stderr.print(
        "In brackets: the seasonal naive forecast. WAPE is {} ({}). Coverage aims at {}.".format(
            *wapes, figures.percent(model.confidence_level)
        ),
        style="dim",
    )


def _pace(outlook: Outlook) -> str:
    lengths = list(map(str, outlook.seasons))
    seasons = " and ".join(filter(None, [", ".join(lengths[:-1]), *lengths[-1:]]))
    return outlook.timetable.step_text + (
        f"; seasons of {seasons} steps" if seasons else "; no season"
    )


def _figure(value: float) -> str:
    return figures.amount(value) if np.isfinite(value) else "-"
