"""The upgrade from format version 2, in which every open round was an object, to version 3.

It is all plain data. Its constants are those of the two formats, and must not follow the code's.
"""

from typing import Any

import numpy as np

from streamcp._fields import Written
from streamcp.files.saved.schema import Tagged, from_plain, to_plain
from streamcp.files.saved.version_2.job import upgrade_job
from streamcp.files.saved.version_2.panel import quantile_accounts, upgrade_panel

_RETAGGED = {"grove": "trees", "naming": "key-columns", "naive-forecaster": "baseline"}


def upgrade(body: dict[str, Any]) -> dict[str, Any]:
    document = from_plain({"map": body}, _component)
    if "replay" in document:
        upgrade_job(document)
    return {name: to_plain(value) for name, value in document.items()}


def _component(tag: str, fields: Written) -> Tagged:
    """The components within its fields have been upgraded already."""
    if tag == "adaptive-regressor":
        fields["arguments"]["holidays"] = None
    match tag:
        case "open-rounds":
            fields |= {"columns": {}, "n_skipped": 0}
        case "pending-round":
            fields["knots"] = None
        case "linear-forecaster":
            fields["quantile_accounts"] = quantile_accounts(None, 1)
        case "ensemble":
            mixture = fields["mixture"].fields
            fields["quantile_accounts"] = quantile_accounts(mixture["levels"], 1)
            mixture |= {
                "regrets": mixture["regrets"][None],
                "shares": np.zeros(1),
                "counts": np.zeros(1),
            }
        case "row-stack":
            fields["trees"] = fields.pop("grove")
        case "adaptive-regressor" if fields["forecaster"].tag == "ensemble":
            if fields["forecaster"].fields["stack"].tag == "ahead-stack":
                upgrade_panel(fields)
            else:
                for pending in fields["rounds"].fields["rounds"]:
                    mixed = pending.fields["memo"].fields
                    pending.fields.update(knots=mixed["knots"][None], memo=_ensemble_memo(mixed))
    return Tagged(_RETAGGED.get(tag, tag), fields)


def _ensemble_memo(mixed: Written) -> Tagged:
    staged = mixed.pop("staged").fields
    stack = Tagged("stack-memo", {name: staged[name] for name in ("features", "linear", "scale")})
    fields = {"debts": np.array([mixed["debts"]])}
    return Tagged(
        "ensemble-memo", mixed | fields | {"experts": staged["quantiles"], "stack": stack}
    )
