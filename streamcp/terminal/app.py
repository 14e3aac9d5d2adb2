"""The `streamcp` command: its subcommands, and how a run ends.

A command's module imports the library inside its functions, so that help loads neither numba nor
river. A command reports a user's mistake by raising ValueError or OSError, and may return a status.
"""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from streamcp import __version__
from streamcp.terminal.console import cause_of, complain, warn
from streamcp.terminal.empty_values import refuse_empty_values

_COMMANDS = {
    "forecast": "Forecast the next steps of each series in a table, from its history.",
    "play": "Watch or step through a game, its snapshot and its prediction sets.",
    "study": "Run the paper's experiment over repeated random splits.",
    "tournament": "Play Natures against Predictors against Sceptics, over several seeds.",
    "predict": "Forecast each row of a table, and learn the labels that it has.",
    "learn": "Learn labels for rows that were forecast earlier.",
    "forget": "Take back labels that a state should never have learned.",
    "report": "Show how the forecasts of a state have fared.",
    "audit": "Test recorded forecasts for honesty, and compare them with others.",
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
    if sys.stdout is None:
        complain("standard output is closed: to discard the results, send them to /dev/null")
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A narrow encoding must not abort a report.
    # Only when run as the program itself may it change how the whole process collects garbage.
    if arguments is None:
        _collect_less_often()
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except CycloptsError as error:
        complain(error)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard_output()
        return 141
    except (OSError, ValueError) as error:
        complain(cause_of(error))
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1
    return status


def _collect_less_often() -> None:
    """Keep the garbage collector from searching numba's many objects over and over, and at exit."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)


def _discard_output() -> None:
    """Send further output nowhere, so that Python does not fail again as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: Sequence[str] | None) -> int:
    refuse_empty_values(sys.argv[1:] if arguments is None else arguments)
    command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    if not command.__module__.startswith(__package__):
        # This is one of cyclopts' own commands, which print the help or the version.
        return command(*bound.args, **bound.kwargs) or 0
    # This lets `module:Class` name a file in the working folder. It goes last, so that it hides no
    # installed package.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(message)
        return command(*bound.args, **bound.kwargs) or 0
