"""The tags of what a state knows of how its tables are read."""

PLACES = {
    "column": "files.sources.columns.column:Column",
    "notation": "files.sources.columns.notation:Notation",
    "columns": "files.sources.columns.reader:Columns",
    "table-form": "files.sources.form:TableForm",
}
