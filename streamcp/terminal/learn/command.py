"""`streamcp learn`: labels in, each judged against the forecast that was issued for it."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from streamcp.terminal.job.key_options import NO_KEYS, KeyOptions
from streamcp.terminal.job.options import PLAIN_OUTPUT, OutputOptions, Seconds
from streamcp.terminal.options import NO_TABLE, Flag, TableOptions, refuse_option
from streamcp.terminal.outputs import check_output
from streamcp.terminal.signals import stoppable


def learn(
    *files: Annotated[Path, Parameter(allow_leading_hyphen=True, validator=refuse_option)],
    state: Path,
    expire: str | None = None,
    revise: Flag = False,
    wait: Seconds = 60,
    output: OutputOptions = PLAIN_OUTPUT,
    keys: KeyOptions = NO_KEYS,
    table: TableOptions = NO_TABLE,
) -> int:
    """Learn labels for rows that were forecast earlier, and write how each forecast fared.

    Args:
        files: Tables with the id's columns and the label, in any order; `-` for standard input.
        state: The file that `predict` or `forecast` saved to.
        expire: Give up on open rounds that lie this long before the latest label, such as 30d.
        revise: Let a label replace another that was learned for its series and time.
        wait: How many seconds to wait for another run that is using the state.
    """
    from streamcp.terminal.job.holding import hold_state
    from streamcp.terminal.learn.run import LearnRun

    if not files:
        raise ValueError("name a table of labels, or - for standard input")
    if not state.exists():
        raise ValueError(
            f"there is no state {state}: `predict` and `forecast` make one with --state"
        )
    if output.summary:
        check_output(output.summary, *files, state, is_replaced=True)
    with hold_state(state, wait, *files) as saved, stoppable() as stop:
        assert saved is not None
        run = LearnRun(saved, state, output, expire, stop, revise)
        for file in files:
            run.read(file, table, keys, is_one_of_several=len(files) > 1)
        run.finish()
    run.show()
    return stop.status
