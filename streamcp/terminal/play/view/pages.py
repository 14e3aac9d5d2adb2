"""Which panels show a scene of a game, and the words around them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rich.panel import Panel
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Calibrated, SnapshotTaken, Tested
from streamcp.terminal.figures import claim
from streamcp.terminal.play.verdict import headline, meaning
from streamcp.terminal.play.view import conformal_panels as conformal
from streamcp.terminal.play.view import course_panels as course
from streamcp.terminal.play.view import game_panels as game
from streamcp.terminal.play.view import interval_panels as interval
from streamcp.terminal.play.view.narration import narrate
from streamcp.terminal.play.view.objects import features
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.reliability import calibration_chart
from streamcp.terminal.view.frames import framed
from streamcp.terminal.view.page import Page, Phase, Tile
from streamcp.terminal.view.palette import NATURE, PREDICTOR, QUIET, SCEPTIC

_PHASES: dict[type, int] = {SnapshotTaken: 1, Calibrated: 2, Tested: 3}
# The widths of panels. A left one and a right one fill 70 columns, and three small ones 80.
_LEFT, _RIGHT = 32, 38
_WEIGHTS, _CAPITAL, _SMALL = 28, 24, 28
_ROOMY = 120


def game_page(scene: GameScene, is_over: bool = False, *, cut_short: bool = False) -> Page:
    """The page of a scene. `cut_short` says that a replayed transcript stops before its end."""
    setup = scene.setup
    tally = scene.tally
    phases = [
        Phase("Play", tally.n_rounds, setup.n_train),
        Phase("Snapshot"),
        Phase("Calibrate", tally.n_calibrated, setup.n_calibration),
        Phase("Test", tally.n_tested, setup.n_test),
    ]
    has_verdict = is_over and tally.verdict is not None
    main, others = (_summing_up(scene), []) if has_verdict else _tiles(scene)
    news = "The transcript is cut short here." if cut_short else "That was the last move."
    ending = f"{news} Press b to look back, or q for the summary."
    is_scaled = setup.shrink is not None and not scene.rows
    return Page(
        heading=partial(_players, scene, is_over),
        phases=phases if setup.n_test else phases[:1],
        current_phase=_PHASES.get(type(scene.event), 0),
        sentence=ending if is_over else narrate(scene),
        main=main,
        others=others,
        features=features(scene),
        features_name="x, scaled" if is_scaled else "x",
        conclusion=_verdict_panel(scene) if has_verdict else None,
        landmark="snapshot" if setup.n_test else "",
    )


def _tiles(scene: GameScene) -> tuple[list[Tile], list[Tile]]:
    """The first row, and the other panels."""
    tile = partial(_tile, scene)
    match event := scene.event:
        case Tested():
            return (
                [
                    tile(conformal.example_panel, _LEFT, event),
                    tile(conformal.p_value_panel, _RIGHT, event),
                ],
                [tile(conformal.sets_panel, _LEFT), tile(conformal.coverage_panel, _RIGHT)],
            )
        case Calibrated():
            scorer = course.error_panel if scene.setup.freezes_predictor else game.weights_panel
            return (
                [
                    tile(conformal.calibration_panel, _LEFT, event),
                    tile(conformal.frozen_panel, _RIGHT, event),
                ],
                [tile(scorer, _LEFT), tile(conformal.scores_panel, _RIGHT, event)],
            )
    left = tile(conformal.snapshot_panel if scene.is_frozen else game.moves_panel, _LEFT)
    bet = tile(game.bet_panel, _RIGHT)
    weights = tile(game.weights_panel, _WEIGHTS)
    if scene.setup.has_intervals:
        others = [
            tile(interval.debts_panel, 46),
            weights,
            tile(interval.interval_coverage_panel, _SMALL),
            tile(interval.debt_course_panel, _CAPITAL),
            *_courses(scene)[::-1],
            bet._replace(width=_SMALL + 8),
        ]
        return [left, tile(interval.intervals_panel, _RIGHT)], others
    if scene.is_frozen and scene.tally.reliability.is_binary:
        bet = tile(_reliability_panel, _RIGHT)
    is_paper = scene.setup.quantile is None and not scene.setup.parts
    return [left, bet], [weights, *_courses(scene)] if is_paper else [*_courses(scene), weights]


def _courses(scene: GameScene) -> list[Tile]:
    """The capital, a quantile's share of labels above, and the error."""
    tile = partial(_tile, scene)
    is_sum = bool(scene.setup.parts)
    tiles = [tile(course.capitals_panel, 42) if is_sum else tile(course.capital_panel, _CAPITAL)]
    if scene.setup.quantile is not None:
        tiles.append(tile(course.above_panel, _SMALL))
    return [*tiles, tile(course.error_panel, _SMALL)]


def _summing_up(scene: GameScene) -> list[Tile]:
    tile = partial(_tile, scene)
    capital, *others = _courses(scene)
    tiles = [capital]
    if scene.setup.has_intervals:
        tiles.append(tile(interval.interval_coverage_panel, _SMALL))
    if scene.tally.reliability.is_binary:
        tiles.append(tile(_reliability_panel, _SMALL))
    if scene.tally.n_tested:
        tiles.append(tile(conformal.coverage_panel, _SMALL))
    return [*tiles, *others]


def _tile(scene: GameScene, panel: Callable[..., Panel], width: int, *arguments: Any) -> Tile:
    return Tile(partial(panel, scene, *arguments), width)


def _players(scene: GameScene, is_over: bool, width: int) -> Text:
    setup = scene.setup
    is_roomy = width >= _ROOMY
    predictor = setup.predictor
    if scene.is_frozen and not is_over:
        predictor = f"frozen {predictor}" if setup.freezes_predictor else "snapshot"
    seats = [
        Text.assemble((f"{role} " * is_roomy, QUIET), (printable(name), f"bold {colour}"))
        for role, name, colour in (
            ("Nature", setup.nature, NATURE),
            ("Predictor", predictor, PREDICTOR),
            ("Sceptic", setup.sceptic, SCEPTIC),
        )
    ]
    facts = [
        claim(setup.quantile) if setup.quantile else "",
        setup.kernel if is_roomy or not setup.quantile else "",
        f"{setup.target} from {setup.bounds}" if is_roomy else "",
    ]
    return Text(" · ").join([*seats, *(Text(printable(fact)) for fact in facts if fact)])


def _verdict_panel(scene: GameScene) -> Panel:
    tally = scene.tally
    assert tally.verdict is not None
    colour = SCEPTIC if tally.verdict.winner == "sceptic" else PREDICTOR
    title = headline(scene.setup, tally.verdict), f"bold {colour}"
    words = Text.assemble(title, "\n", "\n".join(meaning(scene.setup, tally)))
    return framed(f"Verdict after {tally.n_rounds:,} round{'s' * (tally.n_rounds > 1)}", words)


def _reliability_panel(scene: GameScene) -> Panel:
    reliability = scene.tally.reliability
    caption = f"Brier score {reliability.brier:.3f}"
    return framed("Calibration", calibration_chart(reliability), caption)
