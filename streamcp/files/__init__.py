"""Tables in, results out, saved models and transcripts."""

from streamcp.files.transcript import Transcript, record

__all__ = ["Transcript", "record"]
