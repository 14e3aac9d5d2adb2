"""`streamcp forecast`."""
