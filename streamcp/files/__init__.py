"""Tables in, results out, saved models and transcripts."""

from streamcp.files.saved.models import dumps, load, loads, save
from streamcp.files.transcript import Transcript, record

__all__ = ["Transcript", "dumps", "load", "loads", "record", "save"]
