"""`streamcp play`, with its live view."""
