"""`streamcp study`."""
