"""The tags of what a state knows of how its tables are read."""

PLACES = {
    "column": "files.sources.columns.column:Column",
    "notation": "files.sources.columns.notation:Notation",
    "columns": "files.sources.columns.reader:Columns",
    "series-layout": "files.sources.long_tables:SeriesLayout",
    "key-columns": "files.sources.key_columns:KeyColumns",
}
