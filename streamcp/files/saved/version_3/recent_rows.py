"""A ledger remembers the rows without ids that it has learned lately. An older one knows none."""

import numpy as np

from streamcp.files.saved.schema import Tagged


def upgrade_recent_rows(component: Tagged) -> Tagged:
    if component.tag != "ledger":
        return component
    no_rows = {"digest": np.zeros(0, np.uint64), "is_end": np.zeros(0, np.bool_)}
    return Tagged("ledger", component.fields | {"recent_rows": no_rows})
