"""Tables in, results out, saved models and transcripts."""

from typing import TYPE_CHECKING

from streamcp._late import late_names
from streamcp.files.saved.models import dumps, load, loads, save

if TYPE_CHECKING:
    from streamcp.files.transcript import Transcript, record

__all__ = ["Transcript", "dumps", "load", "loads", "record", "save"]

# Transcripts need the game and the experiments, which reading a table does not.
__getattr__, __dir__ = late_names(
    globals(), {"Transcript": "files.transcript", "record": "files.transcript"}
)
