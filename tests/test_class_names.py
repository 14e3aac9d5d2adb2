"""One class name has one meaning in the whole package."""

import ast
from collections import defaultdict
from pathlib import Path

import streamcp

# These are internal, and are still to be renamed in spark, in forecasting or in the daily job.
TO_RENAME = {"Answer", "Columns", "Event", "Rounds", "Run"}


def packages_by_class_name():
    root, packages = Path(streamcp.__file__).parent, defaultdict(list)
    for path in sorted(root.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                packages[node.name].append(path.relative_to(root).parts[0])
    return packages


def test_no_class_name_is_defined_twice():
    repeated = {
        name: packages
        for name, packages in packages_by_class_name().items()
        if len(packages) > 1 and name not in TO_RENAME
    }
    assert repeated == {}
