"""The public names of the installed streamcp, and the kept list of those that were released.

Run as a script, it adds the installed names to the list. It imports nothing else of the tests, so
it runs wherever a release is installed.
"""

import ast
import dataclasses
import importlib
import inspect
import pkgutil
import textwrap
from collections import defaultdict
from functools import cache
from pathlib import Path

import streamcp

KEPT = Path(__file__).with_name("released.txt")


def kept():
    """Each heading of the list, with its names. An indented line continues the one before."""
    entries = (line.split(":") for line in KEPT.read_text().replace("\n  ", " ").splitlines())
    return {heading: set(names.split()) for heading, names in entries}


def keep(names):
    lines = (f"{heading}: {' '.join(sorted(names[heading]))}" for heading in sorted(names))
    options = {"subsequent_indent": "  ", "break_on_hyphens": False, "break_long_words": False}
    KEPT.write_text("".join(textwrap.fill(line, 100, **options) + "\n" for line in lines))


def packages():
    found = pkgutil.iter_modules(streamcp.__path__)
    return [each.name for each in found if each.ispkg and not each.name.startswith("_")]


def names_of(package, *, inherited):
    """The names of one package, by heading.

    `game` heads the package's `__all__`, and `game.Game` the members of that class. A parameter is
    spelled `play(n_rounds)` for a method, and `(nature)` for the class or the function itself.

    Args:
        package: its name within streamcp.
        inherited: whether to add the members that a class has from other libraries. They are not
            ours to promise, but one of them may stand in for a member that we once defined.
    """
    module = importlib.import_module(f"streamcp.{package}")
    names = defaultdict(set)
    for name in getattr(module, "__all__", ()):
        value, own = getattr(module, name), names[f"{package}.{name}"]
        names[package].add(name)
        own |= _parameters("", value)
        for member in _members(value, inherited) if inspect.isclass(value) else ():
            own |= {member} | _parameters(member, getattr(value, member, None))
    if package == "terminal":
        names |= _flags()
    return {heading: found for heading, found in names.items() if found}


def _parameters(prefix, value):
    if not (inspect.isroutine(value) or inspect.isclass(value)):
        return set()
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # Some built-ins have no signature.
        return set()
    named = (p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    return {f"{prefix}({name})" for name in named if name != "self" and name[0] != "_"}


def _members(kind, inherited):
    members = set(dir(kind)) if inherited else set()
    for base in kind.__mro__:
        if base.__module__.startswith("streamcp."):
            members |= {*vars(base), *inspect.get_annotations(base)}
            members |= _assigned(base.__module__).get(base.__name__, set())
    if dataclasses.is_dataclass(kind):
        members |= {field.name for field in dataclasses.fields(kind)}
    return {name for name in members if not name.startswith("_") or name == "__call__"}


@cache
def _assigned(module):
    """The attributes that each class of a module sets on `self`, which `dir` cannot see."""
    tree = ast.parse(inspect.getsource(importlib.import_module(module)))
    return {
        kind.name: {
            node.attr
            for node in ast.walk(kind)
            if isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and getattr(node.value, "id", None) == "self"
        }
        for kind in tree.body
        if isinstance(kind, ast.ClassDef)
    }


def _flags():
    """Each command's flags, under a heading such as `terminal play`."""
    from streamcp.terminal.app import app

    commands = (name for name in app if not name.startswith("-"))
    return {
        f"terminal {command}": {
            flag
            for argument in app[command].assemble_argument_collection(
                default_parameter=app.default_parameter
            )
            if argument.parse and not argument.children
            for flag in argument.names
            if flag.startswith("-")
        }
        for command in commands
    }


if __name__ == "__main__":
    everything = kept()
    for package in packages():
        for heading, found in names_of(package, inherited=False).items():
            everything[heading] = everything.get(heading, set()) | found
    keep(everything)
