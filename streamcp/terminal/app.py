"""The `streamcp` command: its subcommands, and how a run ends.

A command's module imports the library inside its functions, so that help loads neither numba nor
river. A command reports a user's mistake by raising ValueError or OSError, and may return a status.
"""

import io
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from streamcp import __version__
from streamcp.terminal.console import complain

_COMMANDS = {
    "play": "Watch or step through a game, its snapshot and its prediction sets.",
    "study": "Run the paper's experiment over repeated random splits.",
    "tournament": "Play Natures against Predictors against Sceptics, over several seeds.",
    "predict": "Read a stream of rows, and write an interval for each.",
}

app = App(
    name="streamcp",
    help="Defensive forecasting and conformal prediction of a bounded quantity on streams.",
    version=__version__,
    default_parameter=Parameter(negative=()),
)
for _name, _help in _COMMANDS.items():
    app.command(f"streamcp.terminal.{_name}.command:{_name}", name=_name, help=_help)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 1 for a mistake, 2 for one in the options."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A narrow encoding must not abort a report.
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except CycloptsError as error:
        complain(error)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Or Python would fail again as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except ValueError as error:
        complain(error)
        return 1
    return status


def _run(arguments: Sequence[str] | None) -> int:
    command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    if not command.__module__.startswith(__package__):  # Help or the version.
        return command(*bound.args, **bound.kwargs) or 0
    if os.getcwd() not in sys.path:  # For `module:Class`; last, so that it hides nothing.
        sys.path.append(os.getcwd())
    return command(*bound.args, **bound.kwargs) or 0
