"""`streamcp play`: one game, its snapshot and its prediction sets, watched or summarised."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from streamcp.terminal.console import print_json, warn
from streamcp.terminal.options import NO_TABLE, Count, File, Flag, Seed, TableOptions
from streamcp.terminal.outputs import Plot, check_output
from streamcp.terminal.players import HUMAN, NATURE_GROUP, PREDICTOR_GROUP, SCEPTIC_GROUP, Level
from streamcp.terminal.view import has_screen

if TYPE_CHECKING:
    from streamcp.data.cells import Cells
    from streamcp.experiments import Setup
    from streamcp.experiments.catalog import Choice
    from streamcp.experiments.staging import Performance
    from streamcp.terminal.play.view.seats import Person

HUMAN_ROUNDS = 20
HUMAN_ROUNDS_WITH_INTERVALS = 60  # A new model's first 20 intervals or so are the whole range.

_EXPLANATION = """\
In each round Nature shows an object, Predictor forecasts its label, Sceptic stakes on the error,
and Nature reveals the label. Sceptic gains its stake times the error, and Predictor wins if
Sceptic cannot get rich.

A forecast is honest if it is the label's expected value, given all that Sceptic has seen. No
Sceptic can then expect to gain, so one who gets rich without credit, as `kelly` may, has evidence
against the forecasts.

With `--quantile`, the forecast is of that quantile of the label, and Sceptic bets on whether the
label will be above it.
"""
_GAME = Parameter(group=Group("The game", help=_EXPLANATION, sort_key=0))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class GameOptions:
    """Who plays, and for how long.

    Args:
        nature: A name from above, `module:Class`, or `human` to take the seat. By default FILE, or
            else the cohort.
        predictor: A name from above, `module:Class`, or `human` to take the seat.
        sceptic: A name from above, `module:Class`, or `human` to take the seat. Names add up, as
            in `kernel+kelly`.
        quantile: Forecast this quantile of the label, such as 0.9, instead of its mean.
        kernel: Such as `Linear`, `Poly(3, 1)` or `Gaussian(2) + 0.5 * Linear`, or `module:name`.
        n_train: Rounds before the snapshot, h. By default 60% of a table, or 500; 20 for a person.
        n_calibration: Calibration examples, m. By default half of the other rows, or 100.
        n_test: Test examples. By default the rest of a table, or 100.
        level: The share of labels that the prediction sets, or Predictor's intervals, should hold.
        score: `stake` is |S(y)|, `change` is |S(y) - S(ŷ)|, and `residual` is |y - ŷ|. `above`
            and `below` give sets with one end. By default `stake`, or one of those for a quantile.
        keep_order: Play a table in its own order, instead of shuffled by the seed.
        shrink: Divide a table's standardised features by the root of their number.
        seed: Decides the shuffle, and the moves of a random player.
    """

    nature: Annotated[str | None, Parameter(group=NATURE_GROUP)] = None
    predictor: Annotated[str, Parameter(group=PREDICTOR_GROUP)] = "defensive"
    sceptic: Annotated[str, Parameter(group=SCEPTIC_GROUP)] = "kernel"
    quantile: Annotated[Level | None, _GAME] = None
    kernel: Annotated[str, _GAME] = "Poly(1, 3)"
    n_train: Annotated[Count | None, _GAME] = None
    n_calibration: Annotated[Count | None, _GAME] = None
    n_test: Annotated[Count | None, _GAME] = None
    level: Annotated[Level, _GAME] = 0.9
    score: Annotated[Literal["stake", "change", "residual", "above", "below"] | None, _GAME] = None
    keep_order: Annotated[Flag, _GAME] = False
    shrink: Annotated[bool, _GAME, Parameter(negative="--no-shrink")] = True
    seed: Annotated[Seed, _GAME] = 0

    @property
    def seats_a_person(self) -> bool:
        return HUMAN in (self.nature, self.predictor, self.sceptic)


DEFAULT_GAME = GameOptions()


def play(
    file: File | None = None,
    /,
    *,
    game: GameOptions = DEFAULT_GAME,
    table: TableOptions = NO_TABLE,
    record: Path | None = None,
    replay: Path | None = None,
    plot: Path | None = None,
    json: Flag = False,
) -> None:
    """Watch or step through a game, its snapshot and its prediction sets.

    Args:
        file: A table to play as Nature, or `-` for standard input.
        record: Write the game to this file, as a JSON Lines transcript.
        replay: Show a transcript instead of playing.
        plot: Draw the capital, and the calibration of two-valued labels, to this image. It needs
            the `plot` extra.
        json: Print the summary as JSON, without the live view.
    """
    from streamcp import files
    from streamcp.experiments.tally import Tally
    from streamcp.terminal.play import figure, summary
    from streamcp.terminal.play.view.scene import GameScene
    from streamcp.terminal.play.view.seats import Person

    live = not json and has_screen()
    if replay and (file or record or game != DEFAULT_GAME or table != NO_TABLE):
        raise ValueError(
            "--replay shows a game as it was played, so it takes only --json and --plot"
        )
    if game.seats_a_person and not live:
        raise ValueError("a person plays in the live view: use a terminal, and leave out --json")
    if record:
        check_output(record, file)
    image = Plot(plot, file, record, replay) if plot else None

    person = Person(game.seed)
    transcript = files.Transcript(replay) if replay else None
    with _reporting_users_code(game):
        if transcript:
            setup = transcript.setup
            events = iter(transcript)
            rows: Sequence[Cells] = ()
        else:
            setup, performance = _stage(file, game, table, person)
            events = performance
            rows = performance.rows
        if record:
            events = files.record(record, setup, events)
        scene = GameScene.opening(setup, rows)
        if live:
            from streamcp.terminal.play.view.watching import watch

            scene = watch(scene, events, person, transcript)
        elif image:
            scene = reduce(GameScene.after, events, scene)
        else:  # Only the totals are wanted, and the rest of a scene costs half as much as a round.
            scene = scene._replace(tally=reduce(Tally.after, events, scene.tally))

    tally = scene.tally
    if image:
        figure.draw(image.figure, scene)
        image.save()
    cut_short = transcript is not None and transcript.cut_short
    if json:
        print_json(summary.as_document(setup, tally, cut_short=cut_short))
    else:
        summary.print_summary(setup, tally)
    summary.warn_of_weak_sets(setup, tally)
    if cut_short:
        warn(f"{replay} is cut short: this is the game up to the cut")


def _stage(
    file: Path | None, game: GameOptions, table: TableOptions, person: Person
) -> tuple[Setup, Performance]:
    from streamcp.data import Bounds
    from streamcp.experiments.catalog import make_kernel
    from streamcp.experiments.staging import stage

    if file and game.nature:
        raise ValueError("a table is itself the Nature: give a file or --nature, not both")
    if not file:
        replace(
            table, bounds=None
        ).require_unused()  # A river data set or a person may have bounds.
    kernel = make_kernel(game.kernel)
    nature = game.nature or "cohort"
    bounds = Bounds(*table.bounds) if table.bounds else None
    # A person would have to type every calibration label, and a person's forecasts cannot be
    # frozen for prediction sets. So those games have no snapshot unless it is asked for.
    is_typed = nature == HUMAN
    only_plays = HUMAN in (nature, game.predictor) and not (game.n_calibration or game.n_test)
    is_adaptive = game.predictor.lower() == "adaptive"
    n_typed = HUMAN_ROUNDS_WITH_INTERVALS if is_typed and is_adaptive else HUMAN_ROUNDS

    def seated(choice: str) -> tuple[str, Choice]:
        return choice, (lambda: person) if choice == HUMAN else choice

    setup, performance = stage(
        (file.name, table.read(file))
        if file
        else ("synthetic cohort", nature)
        if nature == "cohort"
        else seated(nature),
        seated(game.predictor),
        seated(game.sceptic),
        kernel=kernel,
        n_train=game.n_train or (n_typed if game.seats_a_person else None),
        n_calibration=game.n_calibration or (HUMAN_ROUNDS if is_typed and not only_plays else None),
        n_test=0 if only_plays else game.n_test or (HUMAN_ROUNDS if is_typed else None),
        confidence_level=game.level,
        score=game.score,
        quantile=game.quantile,
        target=table.target or "y",
        bounds=None if is_typed else bounds,
        stages=table.stage_names,
        keep_order=game.keep_order,
        shrink=game.shrink,
        seed=game.seed,
    )
    return replace(setup, bounds=bounds) if is_typed and bounds else setup, performance


@contextmanager
def _reporting_users_code(game: GameOptions) -> Iterator[None]:
    """Turn an exception from a `module:Class` into a message that says where it was raised."""
    choices = (game.nature or "", game.predictor, game.sceptic, game.kernel)
    modules = {choice.partition(":")[0] for choice in choices if ":" in choice}
    try:
        yield
    except Exception as error:
        if not modules:
            raise
        message = str(error)
        for frame, line in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__") in modules:
                place = f"{Path(frame.f_code.co_filename).name}, line {line}"
                message = f"{place}: {type(error).__name__}: {error}"
        raise ValueError(message) from None
