"""An exception on a worker, as the text of an answer's `error`."""


def cause(fault: Exception) -> str:
    """A ValueError is a refusal, which explains itself. Any other needs its name."""
    if isinstance(fault, ValueError) and str(fault):
        return str(fault)
    return f"{type(fault).__name__}: {fault}"
