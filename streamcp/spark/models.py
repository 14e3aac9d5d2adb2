"""Where a key's model comes from, and how Spark's state store keeps it."""

import pickle

import cloudpickle

from streamcp._text import warn_caller
from streamcp.files import dumps, loads
from streamcp.online.batches import BatchRegressor

STATE_SCHEMA = "model binary"  # Checkpoints hold it, so it may not change.


class Models:
    """The arguments are those of `forecast_stream`."""

    def __init__(self, model: BatchRegressor, warm_start: bool, allow_pickle: bool) -> None:
        if not isinstance(model, BatchRegressor):
            raise TypeError(
                "the model is an AdaptiveConformalRegressor or an InductiveConformalRegressor, "
                f"not a {type(model).__name__}"
            )
        if model.n_labels and not warm_start:
            warn_caller(
                f"each key starts afresh, without the {model.n_labels:,} labels that the model has "
                "learned: pass warm_start=True to keep them, or model.clone() to drop them"
            )
        self._warm_start = warm_start
        self._allow_pickle = allow_pickle
        self._first = model.clone(include_attributes=warm_start)

    def new(self) -> BatchRegressor:
        return self._first.clone(include_attributes=self._warm_start)

    def check_saving(self) -> None:
        try:
            self.write(self._first)
        except ValueError as error:
            raise ValueError(
                f"a key's state is its saved model, and streamcp {error}. allow_pickle=True does "
                "that, but the checkpoint may then not outlive an upgrade"
            ) from None

    def write(self, model: BatchRegressor) -> bytes:
        try:
            return dumps(model)
        except ValueError:
            if not self._allow_pickle:
                raise
        return cloudpickle.dumps(model)  # Unlike pickle, it takes the classes of a user's script.

    def read(self, state: bytes) -> BatchRegressor:
        if not state.startswith(pickle.PROTO):
            return loads(state)
        if not self._allow_pickle:
            raise ValueError("this checkpoint holds pickled models, so it needs allow_pickle=True")
        return pickle.loads(state)
