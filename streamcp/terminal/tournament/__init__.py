"""`streamcp tournament`."""
