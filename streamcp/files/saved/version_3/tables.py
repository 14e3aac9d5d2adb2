"""A state goes on reading times as it has read them, so that new rows follow the old ones."""

from streamcp.files.saved.schema import Tagged

# Version 2 lacked these, and read every number after a year as a month.
_FORMERLY = {"is_dated": True, "period": "month", "dash": None}


def upgrade_tables(component: Tagged) -> Tagged:
    if component.tag not in ("key-columns", "series-layout"):
        return component
    fields = _FORMERLY | component.fields | {"first_year": 1969}
    if len(component.fields["time"]) == 1:
        fields["period"] = "month"
    return Tagged(component.tag, fields)
