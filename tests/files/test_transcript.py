import json
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from streamcp.experiments import Calibrated, SnapshotTaken, Tested
from streamcp.experiments.staging import stage
from streamcp.experiments.tally import Tally
from streamcp.files import Transcript, record
from streamcp.game import (
    Announcement,
    DefensivePredictor,
    Game,
    KernelSceptic,
    ReplayNature,
    Settlement,
)
from streamcp.game.betting import GRID
from streamcp.kernels import Gaussian, Linear

VERSION_1 = Path(__file__).with_name("transcript-v1.jsonl")


def recorded(path, sceptic="kernel", kernel=None, predictor="defensive", quantile=None):
    players = ("linear", "linear"), (predictor, predictor), (sceptic, sceptic)
    setup, events = stage(
        *players,
        kernel=kernel or Linear(),
        n_train=4,
        n_calibration=10,
        n_test=2,
        quantile=quantile,
    )
    return setup, list(record(path, setup, events))


def edited(tmp_path, number, **changes):
    lines = VERSION_1.read_text().splitlines()
    lines[number - 1] = json.dumps(json.loads(lines[number - 1]) | changes)
    (path := tmp_path / "edited.jsonl").write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    "players",
    [
        {},
        {"kernel": Gaussian(1)},
        {"sceptic": "step"},
        {"sceptic": "kelly"},
        {"sceptic": "kernel+star", "quantile": 0.9},
        {"sceptic": "ramp+kernel", "predictor": "adaptive"},
    ],
)
def test_a_transcript_gives_back_the_events(tmp_path, players):
    setup, events = recorded(tmp_path / "game.jsonl", **players)
    transcript = Transcript(tmp_path / "game.jsonl")
    assert transcript.setup == setup
    for played, read in zip(events, transcript, strict=True):
        assert (type(read), read.number) == (type(played), played.number)
        if isinstance(played, Announcement | Calibrated):
            np.testing.assert_array_equal(read.betting(GRID), played.betting(GRID))
        if isinstance(played, Settlement):
            np.testing.assert_array_equal(read.round.x, played.round.x)
            np.testing.assert_array_equal(read.update, played.update)
            assert (read.capital, read.round.gain) == (played.capital, played.round.gain)
            assert (read.round[4:], read.debts) == (played.round[4:], played.debts)
        if isinstance(played, Calibrated):
            assert (read.score, read.threshold) == (played.score, played.threshold)
        if isinstance(played, Tested):
            assert read == played
    assert not transcript.cut_short


def test_version_1_still_opens():
    transcript = Transcript(VERSION_1)
    events = list(transcript)
    tally = reduce(Tally.after, events, Tally())
    assert (transcript.setup.nature, transcript.setup.kernel) == ("linear", "Linear()")
    assert (tally.n_rounds, tally.n_calibrated, tally.n_tested) == (2, 2, 1)
    assert tally.capital == pytest.approx(1 + events[5].round.gain + events[11].round.gain)
    assert events[12] == SnapshotTaken(2)
    assert not transcript.cut_short


def test_todays_game_makes_the_moves_of_a_transcript_of_version_1():
    rounds = [event.round for event in Transcript(VERSION_1) if isinstance(event, Settlement)]
    nature = ReplayNature((round.x, round.label) for round in rounds)
    again = Game(nature, DefensivePredictor(), KernelSceptic(Linear())).play()
    for old, new in zip(rounds, again, strict=True):
        assert new.betting.coefficients == pytest.approx(old.betting.coefficients, abs=1e-14)
        assert (new.capital, *new[4:7]) == pytest.approx((old.capital, *old[4:7]), abs=1e-14)


def test_a_game_that_version_1_can_hold_is_written_as_it(tmp_path):
    source = Transcript(VERSION_1)
    list(record(path := tmp_path / "game.jsonl", source.setup, source))
    header, *lines = path.read_text().splitlines()
    old_header, *old_lines = VERSION_1.read_text().splitlines()
    assert lines == old_lines
    assert json.loads(header) == json.loads(old_header) | {"stages": [], "shrink": None}
    recorded(path, quantile=0.9)
    assert json.loads(path.read_text().splitlines()[0])["version"] == 2


def test_a_cut_anywhere_keeps_the_events_before_it(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "cut.jsonl"
    for size in range(whole.index(b"\n") + 1, len(whole) - 2, 7):
        path.write_bytes(whole[:size])
        transcript = Transcript(path)
        assert len(list(transcript)) == whole[: size + 1].count(b"\n") - 1
        assert transcript.cut_short


def test_each_event_is_on_disk_before_it_is_passed_on(tmp_path):
    source, path = Transcript(VERSION_1), tmp_path / "game.jsonl"
    for n, _ in enumerate(record(path, source.setup, source), start=1):
        assert len(list(Transcript(path))) == n


@pytest.mark.parametrize(
    ("number", "changes"),
    [
        (2, {"event": "wager"}),
        (2, {"x": "wide"}),
        (3, {"betting": {"coefficients": []}}),
        (4, {"forecast": float("nan")}),
        (4, {"interval": {"lower": 0, "upper": 1}}),
        (7, {"capitals": [1, 2], "stakes": [0, 0]}),
        (7, {"debts": 3}),
        (17, {"intervals": [[0.5]]}),
    ],
)
def test_a_damaged_line_is_named(tmp_path, number, changes):
    with pytest.raises(ValueError, match=f"line {number} of .* is damaged"):
        list(Transcript(edited(tmp_path, number, **changes)))


def test_a_newer_version_is_refused(tmp_path):
    with pytest.raises(ValueError, match="version 3: upgrade"):
        Transcript(edited(tmp_path, 1, version=3, setup="another layout"))


@pytest.mark.parametrize(
    "changes", [{"n_train": "many"}, {"bounds": [1, 0]}, {"players": 3}, {"quantile": 9}]
)
def test_a_damaged_header_is_refused(tmp_path, changes):
    setup = json.loads(VERSION_1.read_text().splitlines()[0])["setup"]
    with pytest.raises(ValueError, match="first line is damaged"):
        Transcript(edited(tmp_path, 1, setup=setup | changes))


LINES = VERSION_1.read_text().splitlines(keepends=True)


def replayed(tmp_path, lines):
    (path := tmp_path / "spoilt.jsonl").write_text("".join(lines))
    list(transcript := Transcript(path))
    return transcript


@pytest.mark.parametrize("n", range(1, len(LINES) - 2))
def test_a_line_that_is_gone_repeated_or_joined_is_refused(tmp_path, n):
    before, line, after = LINES[:n], LINES[n], LINES[n + 1 :]
    for middle in ([], [line, line], [line.strip()]):
        with pytest.raises(ValueError, match=r"line \d+ of .* is (out of order|damaged)"):
            replayed(tmp_path, [*before, *middle, *after])


def test_so_are_a_lost_first_round_and_a_second_transcript(tmp_path):
    with pytest.raises(ValueError, match="out of order"):
        replayed(tmp_path, [LINES[0], *LINES[7:]])
    with pytest.raises(ValueError, match="ends the transcript, but more follows"):
        replayed(tmp_path, LINES * 2)
    assert replayed(tmp_path, [*LINES[:-2], LINES[-1]]).cut_short


def test_a_huge_line_is_refused_without_being_read(tmp_path):
    with (path := tmp_path / "huge.jsonl").open("w") as file:
        file.write(LINES[0])
        file.truncate(3 << 30)
    with pytest.raises(ValueError, match=r"line 2 of .* is damaged"):
        list(Transcript(path))
