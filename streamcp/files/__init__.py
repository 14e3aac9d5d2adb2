"""Tables in, results out, saved models and transcripts."""

from streamcp.files.models import load, save
from streamcp.files.transcript import Transcript, record

__all__ = ["Transcript", "load", "record", "save"]
