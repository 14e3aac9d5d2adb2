"""Players by name. A choice is a built-in name, `module:Class`, or a function that makes one.

Choices of Sceptics add up, as in `kernel+kelly`.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from streamcp import game
from streamcp.data import Bounds, Examples, synthetic_cohort
from streamcp.data.cells import Cells
from streamcp.game.sums import parts_of
from streamcp.kernels import Kernel
from streamcp.kernels.parsing import parse_kernel

Factory = Callable[..., Any]
Choice = str | Factory

MAX_DATASET_ROWS = 100_000


def _drifting(n_rounds: int, seed: int, *, gradual: bool) -> game.Nature:
    start, length = (n_rounds // 4, max(n_rounds // 2, 1)) if gradual else (n_rounds // 2, 1)
    return game.SyntheticNature(drift_at=start, drift_over=length, seed=seed)


def _defensive(kernel: Kernel, opponent: object) -> game.Predictor:
    """Answers whichever of the opponent's parts announce, or else a private K29 Sceptic."""
    if hasattr(opponent, "announce"):
        return game.DefensivePredictor()
    announcing = [part for part in parts_of(opponent) if hasattr(part, "announce")]
    return game.DefensivePredictor(_added(announcing or [game.KernelSceptic(kernel)]))


NATURES: dict[str, Choice] = {
    "cohort": lambda: synthetic_cohort(),
    "linear": partial(game.SyntheticNature, "linear"),
    "nonlinear": partial(game.SyntheticNature, "nonlinear"),
    "abrupt": partial(_drifting, gradual=False),
    "gradual": partial(_drifting, gradual=True),
    "adversary": game.AdversarialNature,
    "river": "river.datasets:TrumpApproval",
}
PREDICTORS: dict[str, Choice] = {
    "defensive": _defensive,
    "k29": lambda kernel: game.DefensivePredictor(game.KernelSceptic(kernel)),
    "constant": game.ConstantPredictor,
    "mean": game.MeanPredictor,
    "quantile": game.QuantilePredictor,
    "last": game.LastLabelPredictor,
    "adaptive": "streamcp.online:AdaptiveConformalRegressor",
    "river": "river.linear_model:LinearRegression",
}
SCEPTICS: dict[str, Choice] = {
    "kernel": game.KernelSceptic,
    "star": game.StarSceptic,
    "newton": game.NewtonSceptic,
    "constant": game.ConstantSceptic,
    "kelly": game.KellySceptic,
    "step": game.StepSceptic,
    "ramp": partial(game.StepSceptic, ramp=0.1),
}


@dataclass(frozen=True)
class World:
    """A Nature, with the units of its labels and the names of its features where known.

    One that plays a table also has its rows in the order of play, and says how they were scaled.
    """

    nature: game.Nature
    bounds: Bounds
    features: tuple[str, ...]
    rows: Sequence[Cells] = ()
    shrink: bool | None = None


def make_source(
    choice: Choice | Examples, *, n_rounds: int, seed: int, bounds: Bounds | None = None
) -> game.Nature | Examples:
    """A Nature, or the examples of a table or a river data set.

    A data set's bounds are by default the least and the greatest of its labels.
    """
    if isinstance(choice, Examples):
        return choice
    source = _make(choice, NATURES, "Nature", n_rounds=n_rounds, seed=seed)
    if hasattr(source, "next_object") or not isinstance(source, Iterable):
        return source
    rows = list(islice(source, MAX_DATASET_ROWS))
    labels = [label for _, label in rows]
    if any(isinstance(label, str | dict) for label in labels):
        raise ValueError(f"the labels of {choice} are not numbers")
    return Examples.from_rows(rows, bounds or (min(labels), max(labels)))


def make_world(
    source: game.Nature | Examples,
    *,
    n_train: int,
    seed: int,
    keep_order: bool = False,
    shrink: bool = True,
) -> World:
    """Examples are shuffled, and encoded from their first `n_train`. A Nature is left as it is."""
    if isinstance(source, Examples):
        examples = source if keep_order else source.shuffled(seed)
        X, y, names = examples.encode(n_train, shrink=shrink)
        return World(game.ReplayNature(X, y), source.bounds, tuple(names), examples.cells, shrink)
    names = [f"x{j + 1}" for j in range(getattr(source, "width", 0))]
    return World(source, Bounds(-1, 1), tuple(names))


def make_players(
    predictor: Choice, sceptic: Choice, *, kernel: Kernel, seed: int, confidence_level: float = 0.9
) -> tuple[game.Predictor, Any]:
    """A Predictor and a Sceptic. A river regressor or classifier is seated as a Predictor."""
    offered: dict[str, Any] = {"kernel": kernel, "seed": seed}
    bettor = _added([_make(term, SCEPTICS, "Sceptic", **offered) for term in terms_of(sceptic)])
    factory = find_factory(predictor, PREDICTORS, "Predictor")
    if factory is _defensive:
        return _defensive(kernel, bettor), bettor
    if "bounds" in _required(factory):  # It is an estimator such as ours.
        offered |= {"bounds": (-1, 1), "confidence_level": confidence_level}
    player = _make(predictor, PREDICTORS, "Predictor", **offered)
    if hasattr(player, "predict_one"):
        from streamcp.online.players import as_predictor  # Only now is river needed.

        player = as_predictor(player)
    return player, bettor


def terms_of(sceptic: Choice) -> Sequence[Choice]:
    """The choices that a sum such as `kernel+kelly` adds up."""
    return [term.strip() for term in sceptic.split("+")] if isinstance(sceptic, str) else [sceptic]


def _added(sceptics: list[Any]) -> Any:
    return sceptics[0] if len(sceptics) == 1 else game.ScepticSum.of(*sceptics)


def make_kernel(text: str) -> Kernel:
    """A kernel from its expression, or from `module:name`."""
    if ":" not in text:
        return parse_kernel(text)
    found = _import(text)
    kernel = found() if inspect.isclass(found) else found
    if not isinstance(kernel, Kernel):
        raise ValueError(f"{text} is not a Kernel: wrap a function in Custom")
    return kernel


def find_factory(choice: Choice, built_in: Mapping[str, Choice], role: str) -> Factory:
    if isinstance(choice, str):
        choice = built_in.get(choice.lower(), choice)
    if isinstance(choice, str):
        if ":" not in choice:
            names = ", ".join(built_in)
            raise ValueError(f"no {role} is called {choice!r}: choose {names} or module:Class")
        choice = _import(choice)
    if not callable(choice):
        raise ValueError(f"a {role} is chosen by a name, a class or a function, not {choice!r}")
    return choice


def _make(choice: Choice, built_in: Mapping[str, Choice], role: str, **offered: Any) -> Any:
    """Call the factory with those of the offered arguments that it names."""
    factory = find_factory(choice, built_in, role)
    if missing := [name for name in _required(factory) if name not in offered]:
        raise ValueError(
            f"the {role} {getattr(choice, '__name__', choice)} needs a value for "
            f"{', '.join(missing)}: write a function that makes it, and give module:function"
        )
    wanted = inspect.signature(factory).parameters
    return factory(**{name: value for name, value in offered.items() if name in wanted})


def _required(factory: Factory) -> list[str]:
    """The names of the parameters that have no default."""
    return [
        name
        for name, parameter in inspect.signature(factory).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def _import(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the user's module, which may raise anything.
        raise ValueError(f"cannot load {path}: {error}") from None
