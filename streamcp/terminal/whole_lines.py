"""Where the rows of a result are written."""

import os
import sys
from contextlib import suppress


class WholeLines:
    """Standard output in UTF-8, unbuffered. A line that a full disk cuts is taken back."""

    def __init__(self) -> None:
        sys.stdout.flush()
        binary = getattr(sys.stdout, "buffer", None)
        self._raw = getattr(binary, "raw", binary)

    def write(self, text: str) -> None:
        if self._raw is None:
            sys.stdout.write(text)
            return
        content = text.encode()
        n_written = 0
        try:
            while n_written < len(content):
                n_written += self._raw.write(content[n_written:]) or 0
        except OSError as error:
            with suppress(OSError):
                descriptor = self._raw.fileno()
                os.ftruncate(descriptor, os.fstat(descriptor).st_size - n_written)
            raise OSError(error.errno, error.strerror, "standard output") from None

    def flush(self) -> None:
        pass
