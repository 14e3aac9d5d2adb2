"""What a state knew of its tables, in three parts, becomes one form."""

from streamcp._fields import Written
from streamcp.files.saved.schema import Tagged

# A state goes on reading times as it has read them, so that new rows follow the old ones. Version 2
# lacked these, and read every number after a year as a month.
_FORMERLY = {"is_dated": True, "period": "month", "dash": None, "id": (), "is_wide": False}


def table_form(document: Written) -> Tagged:
    """Take the parts out of a state of `predict` or `forecast`, and return its form."""
    placing = document.pop("key_columns" if "key_columns" in document else "layout")
    fields = _FORMERLY | placing.fields | {"first_year": 1969}
    if len(fields["time"]) == 1:
        fields["period"] = "month"
    if placing.tag == "key-columns":
        fields["series"] = () if fields["series"] is None else (fields["series"],)
    fields["columns"] = document.pop("columns")
    fields["options"] = document.pop("reading")
    return Tagged("table-form", fields | {"counts_rows": False, "names_features": False})
