"""The commands and their views."""

from streamcp.terminal.app import main

__all__ = ["main"]
