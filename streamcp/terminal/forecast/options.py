"""The options of `forecast` that lead from forecasts to a plan."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Group, Parameter

from streamcp.terminal.options import Flag, Names, split_lists

if TYPE_CHECKING:
    from streamcp.data.roles import Roles
    from streamcp.forecasting.panel.totals.ahead import Over


@Parameter(name="*", group=Group("Reasons and plans", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """What to make of the forecasts.

    Args:
        explain: Add columns that split each forecast into its level, trend, season, holidays and
            features.
        adjust: A table of your own changes to the forecasts. It has any columns of --series, the
            time, `factor` or `add`, and optionally `until` and `reason`. A blank stands for all.
        total_over: Write sums in place of the steps: of so many next steps, or of each period of
            the calendar, such as 1mo or 1q.
        total_by: Write the sums of the series that agree in these columns, or of `all`.
        plan: Write several levels, with a column `plan` that adds up. Repeat it for each level, as
            in `--plan all --plan store --plan store,item`.
    """

    explain: Flag = False
    adjust: Path | None = None
    total_over: str | None = None
    total_by: Names = ()
    plan: Names = ()

    @property
    def over(self) -> Over:
        from streamcp.online.grouping import as_over

        if self.total_over is None:
            return None
        is_number = self.total_over.strip().lstrip("-").isdecimal()
        try:
            return as_over(int(self.total_over) if is_number else self.total_over)
        except ValueError:
            raise ValueError(
                "--total-over is a number of steps from 1, or a period such as 1w, 1mo or 1q, not "
                f"{self.total_over!r:.60}"
            ) from None

    def by(self, roles: Roles) -> list[Hashable] | None:
        return _key_columns(self.total_by, roles, "--total-by") if self.total_by else None

    def levels(self, roles: Roles) -> list[list[Hashable]]:
        if self.plan and self.total_by:
            raise ValueError("--plan names its own levels, so it takes no --total-by")
        return [_key_columns([level], roles, "--plan") for level in self.plan]


NO_PLAN = PlanOptions()


def _key_columns(names: Sequence[str], roles: Roles, option: str) -> list[Hashable]:
    from streamcp.files.sources.cells import fold

    known = {fold(str(name)): name for name in roles.key_columns}
    wanted = list(map(fold, split_lists(names, lambda name: fold(name) in known)))
    if wanted in (["all"], ["total"]) and wanted[0] not in known:
        return []
    for name in wanted or [""]:
        if name not in known:
            listed = "".join(f"{column}, " for column in known.values())
            raise ValueError(
                f"{option} takes columns of --series ({listed}or all), not {name!r:.60}"
            )
    return [known[name] for name in wanted]
