"""From a block's text to its features and labels."""

from streamcp.files.sources.columns.labels import OutOfBounds
from streamcp.files.sources.columns.reader import Columns, Draft, Values

__all__ = ["Columns", "Draft", "OutOfBounds", "Values"]
