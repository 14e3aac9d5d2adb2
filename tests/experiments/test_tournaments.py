import math
import os
import statistics
import sys
from functools import partial

import pytest
from distributed import LocalCluster
from river import linear_model

from streamcp.data import Examples
from streamcp.experiments import tournament
from streamcp.experiments.parallel import run_tasks
from streamcp.game import ConstantSceptic, DefensivePredictor, Game, KernelSceptic, SyntheticNature
from streamcp.kernels import Linear

TABLE = Examples.from_rows([({"a": n % 7}, n % 5) for n in range(30)], (0, 4))


class Quitter:
    def __init__(self, seed):
        self.seed = seed

    def forecast(self, round):
        if self.seed == 1 and round.number == 3:
            raise RuntimeError("no more")
        return 0.0


def everyone(**options):
    natures = {"drift": "abrupt", "adversary": "adversary", "table": TABLE}
    predictors, sceptics = ["defensive", Quitter], ["newton", "kelly"]
    return tournament(natures, predictors, sceptics, n_rounds=40, n_seeds=2, **options)


def test_a_standing_sums_up_the_games_that_one_would_play_by_hand():
    games = [
        Game(SyntheticNature(seed=seed), DefensivePredictor(), KernelSceptic(Linear())).play(25)
        for seed in (7, 8, 9)
    ]
    losses = [statistics.mean(round.residual**2 for round in rounds) for rounds in games]
    capitals = [rounds[-1].capital for rounds in games]
    result = tournament(
        ["linear"], ["defensive"], ["kernel"], n_rounds=25, n_seeds=3, seed=7, kernel=Linear()
    )
    (standing,) = result.standings()
    assert standing[:4] == ("linear", "defensive", "kernel", 3)
    figures = [
        f(values) for values in (losses, capitals) for f in (statistics.mean, statistics.stdev)
    ]
    assert standing[4:8] == pytest.approx(figures)
    assert result.outcomes[0].curve == ((0, 1), *((r.number, r.capital) for r in games[0]))


def test_an_exception_is_reported_with_its_pairing_and_loses_nothing_else():
    result = everyone()
    assert len(result.outcomes) == 3 * 2 * 2 * 2
    for row in result.standings():
        failed = row.predictor == "Quitter"
        assert row.error == ("seed 1: RuntimeError: no more" if failed else None)
        assert row.n_games == (1 if failed else 2)
        assert math.isfinite(row.loss)


def test_a_player_that_exits_loses_nothing_else():
    result = tournament(
        ["linear"], {"exit": lambda: sys.exit(3), "mean": "mean"}, ["kernel"], n_rounds=5
    )
    assert [(row.n_games, row.error) for row in result.standings()] == [
        (0, "seed 0: SystemExit: 3"),
        (5, None),
    ]


def test_local_cores_give_the_serial_result():
    assert everyone(jobs=2) == everyone()


def test_a_cluster_in_this_process_gives_the_serial_result(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **options
    ) as cluster:
        assert everyone(scheduler=cluster.scheduler_address) == everyone()


@pytest.mark.slow
def test_a_two_worker_cluster_gives_the_serial_result(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        told = []
        address = cluster.scheduler_address
        assert everyone(scheduler=address, progress=lambda *n: told.append(n)) == everyone()
        assert told[-1] == (24, 24)
        assert os.getpid() not in run_tasks([os.getpid] * 4, scheduler=address)


def test_a_scheduler_with_no_worker_gets_our_own_message(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=0, **options) as cluster,
        pytest.raises(ValueError, match="has no worker: start one with `dask worker tcp://127"),
    ):
        run_tasks([os.getpid], scheduler=cluster.scheduler_address, patience=2)


def test_a_local_worker_that_dies_gets_our_own_message():
    with pytest.raises(ValueError, match="a worker process died"):
        run_tasks([partial(os._exit, 1)], jobs=2)


def test_progress_is_told_after_each_game():
    told = []
    tournament(
        ["linear"], ["mean"], ["step"], n_rounds=2, n_seeds=3, progress=lambda *n: told.append(n)
    )
    assert told == [(1, 3), (2, 3), (3, 3)]


def test_a_long_game_keeps_a_short_curve_with_its_end():
    (outcome,) = tournament(["linear"], ["mean"], ["constant"], n_rounds=1003, n_seeds=1).outcomes
    assert len(outcome.curve) <= 202
    assert outcome.curve[-1] == (1003, outcome.capital)


def test_a_table_is_shuffled_by_the_seed_unless_its_order_is_kept():
    def spread(keep_order):
        result = tournament({"table": TABLE}, ["last"], ["constant"], keep_order=keep_order)
        assert result.outcomes[0].n_rounds == 30
        return result.standings()[0].loss_sd

    assert spread(True) == 0 < spread(False)


def test_a_river_regressor_plays():
    result = tournament(
        ["linear"], ["mean", linear_model.BayesianLinearRegression], ["constant"], n_seeds=1
    )
    mean, river = result.standings()
    assert river.loss < mean.loss / 2


def test_entrants_that_share_a_name_are_refused():
    with pytest.raises(ValueError, match="two Sceptics are called '<lambda>'"):
        tournament(["linear"], ["mean"], [lambda: KernelSceptic(), lambda: KernelSceptic(Linear())])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sceptics": ["kely"]}, "no Sceptic is called 'kely'"),
        ({"predictors": ["streamcp.game:Oracle"]}, "cannot load"),
        ({"natures": []}, "at least one Nature"),
        ({"n_rounds": 0}, "at least one round"),
        ({"seed": -1}, "seed"),
        ({"jobs": 0}, "number of jobs"),
    ],
)
def test_a_mistake_is_refused_before_any_game(changes, cause):
    entrants = {"natures": ["linear"], "predictors": ["mean"], "sceptics": ["kelly"]}
    with pytest.raises(ValueError, match=cause):
        tournament(**entrants | changes)


def test_a_capital_that_compounds_has_a_median_and_a_log_growth():
    result = tournament(["linear"], ["last"], ["kelly", "kernel"], n_rounds=100)
    kelly, kernel = result.standings()
    capitals = [game.capital for game in result.outcomes[:5]]
    assert kelly.median_capital == statistics.median(capitals) < kelly.capital
    assert kelly.log_growth == pytest.approx(statistics.mean(map(math.log, capitals)) / 100)
    assert kernel.log_growth is None
    spread = result.spreads()[kelly[:3]]
    assert [each[-1] for each in spread] == [100, *sorted(capitals)[::2]]


def test_two_valued_labels_get_a_brier_score():
    coins = Examples.from_rows([({"a": n % 7}, n % 2) for n in range(30)], (0, 1))
    result = tournament({"coins": coins, "table": TABLE}, ["constant"], ["constant"])
    assert [row.brier for row in result.standings()] == [0.25, None]
    assert [each.n_rounds for each in result.reliabilities().values()] == [150]


@pytest.mark.parametrize("library", [None, "polars"])
def test_a_notebook_gets_a_short_repr_and_frames(library):
    result = everyone()
    assert repr(result) == "<Tournament of 12 pairings: 24 games, 6 failed>"
    assert list(result.to_frame(library)["loss"]) == [row.loss for row in result.standings()]
    assert list(result.to_frame(library, games=True)["seed"]) == [0, 1] * 12


def test_calibration_error_and_regret_worked_out_on_paper():
    table = Examples.from_rows([({"a": 0}, y) for y in (0.5, 0.5, -0.5, -0.5)], (-1, 1))
    result = tournament({"t": table}, ["constant", "last"], ["constant"], keep_order=True)
    # The last label forecasts 0, 0.5, 0.5 and -0.5. Its bins' residuals sum to 0.5, -1 and 0.
    assert [(row.loss, row.regret, row.calibration_error) for row in result.standings()] == [
        (0.25, 0, 0),
        (0.3125, 0.0625, 0.375),
    ]


def test_a_quantile_is_judged_by_the_pinball_loss_and_its_ties_count_in_its_favour():
    table = Examples.from_rows([({"a": 0}, y) for y in (0, 0, 0, 0.5)], (-1, 1))
    for quantile, loss, error in ((0.5, 0.0625, 0), (0.875, 0.109375, 0.125)):
        result = tournament({"t": table}, ["constant"], ["kernel+kelly"], quantile=quantile)
        (row,) = result.standings()
        assert (row.loss, row.calibration_error, row.brier) == (loss, error, None)


def test_regret_is_against_the_best_that_finished_with_the_same_seed():
    games = [game for game in everyone().outcomes if game.pairing[::2] == ("drift", "kelly")]
    ours, alone, quitter, failed = games
    assert (alone.regret, failed.regret) == (0, None)
    assert sorted([ours.regret, quitter.regret]) == [0, abs(quitter.loss - ours.loss)]


def test_oakes_adversary_defeats_every_predictor_in_bins():
    predictors = ["k29", "constant", "mean", "last"]
    idle = {"idle": partial(ConstantSceptic, 0)}
    result = tournament(["adversary"], predictors, idle, n_rounds=100, n_seeds=1)
    assert min(row.calibration_error for row in result.standings()) >= 1
