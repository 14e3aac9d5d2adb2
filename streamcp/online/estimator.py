"""What all our river estimators have in common: their arguments and their clones."""

import copy
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self

from river import base

from streamcp.online.locked import Locked


class Estimator(Locked, base.Base):
    """Safe to share among threads. An argument that is set anew takes effect, or is refused."""

    # The arguments that may be set anew, each with the function that checks it.
    _changeable: ClassVar[dict[str, Callable[[Any], object]]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._changeable:
            self._changeable[name](value)
        elif name in _arguments(self) and not _is_same(getattr(self, name, value), value):
            raise AttributeError(
                f"{name} cannot change once the model is made, since what it has learned "
                f"depends on it: start afresh with model.clone({{{name!r}: ...}})"
            )
        super().__setattr__(name, value)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(self._changeable)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A fresh model with these arguments. With its attributes, it keeps what it has learned."""
        if not include_attributes:
            return super().clone(new_params)
        twin = copy.deepcopy(self)
        for name, value in (new_params or {}).items():
            if name not in _arguments(self):
                raise TypeError(f"{type(self).__name__} has no argument {name!r}")
            match value:
                case (type(), dict(inner)):
                    # River gives the arguments of a wrapped model as a pair of its class and a
                    # dict.
                    value = getattr(twin, name).clone(inner, include_attributes=True)
            setattr(twin, name, value)
        return twin


def _arguments(model: Any) -> frozenset[str]:
    return _parameters(model.__class__)


@cache
def _parameters(kind: type) -> frozenset[str]:
    return frozenset(inspect.signature(kind).parameters)


def _is_same(old: Any, new: Any) -> bool:
    return old is new or (old == new) is True
