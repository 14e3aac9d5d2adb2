"""The commands and their views."""
