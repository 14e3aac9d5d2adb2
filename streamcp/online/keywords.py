"""Which further keywords of a call a wrapped model takes, and which of its methods get them."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from river import base

Keywords = dict[str, Any]


def check_keywords(keywords: Keywords, model: Any, predict: str) -> None:
    """Refuse a keyword that would have no effect on the model's `learn_one` or its `predict`."""
    methods = (predict, "learn_one", "search")  # River's neighbours hand theirs to a search.
    for name in keywords:
        if name in ("x", "y") or not _reads(model, methods, name):
            raise TypeError(
                f"neither this model nor the one that it wraps takes the keyword {name!r}"
            )


def taken(keywords: Keywords, method: Callable[..., Any]) -> Keywords:
    return {name: value for name, value in keywords.items() if takes(method, name)}


def takes(method: Callable[..., Any], name: str) -> bool:
    """Whether the method can be called with this keyword."""
    names = _names(_function(method))
    return name in names or "**" in names


def _reads(model: Any, methods: tuple[str, ...], name: str) -> bool:
    """Whether the model, or one inside it, has a use for the keyword.

    River's own methods take `**kwargs` only to drop them or to hand them on, and its pipelines
    also hand them through their transformers. Anyone else's method may read them.
    """
    hands_on = isinstance(model, base.Transformer)
    for method in methods:
        if not hasattr(model, method):
            continue
        function = _function(getattr(model, method))
        names = _names(function)
        if name in names:
            return True
        if "**" in names:
            if not function.__module__.startswith("river."):
                return True
            hands_on = True
    return hands_on and any(_reads(part, methods, name) for part in _parts(model))


def _parts(model: Any) -> Iterator[Any]:
    """What the model was made from. River keeps each argument as an attribute of its name."""
    for name in _names(model.__class__):
        argument = getattr(model, name, None)
        if isinstance(argument, Mapping):
            yield from argument.values()
        elif isinstance(argument, list | tuple):
            yield from argument
        else:
            yield argument


def _function(method: Callable[..., Any]) -> Callable[..., Any]:
    """The method without its model, which the cache would keep alive."""
    return getattr(method, "__func__", method)


@cache
def _names(function: Callable[..., Any]) -> frozenset[str]:
    """The names of its parameters, with "**" for the one that takes any keyword."""
    parameters = inspect.signature(function).parameters.values()
    return frozenset("**" if each.kind is each.VAR_KEYWORD else each.name for each in parameters)
