"""`streamcp forget`."""
