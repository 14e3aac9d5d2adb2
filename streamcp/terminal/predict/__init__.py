"""`streamcp predict`."""
