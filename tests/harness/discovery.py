"""Finds the classes of tests in tests/*/*.py, and prints the CMake code that makes each a test of CTest's.

usage: discovery.py KIND_OF_BUILD

CTest runs this each time that it starts, so the list is never stale. Files are parsed and not imported, since a file
may read the build's programs as it loads. tests/run does import, and fails if it sees a class that this missed.
"""
import ast
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
DEFAULTS = {"builds": ["amd64", "ppc64le"], "ctest": {}}


def members(definition, definitions):
    """The statements of a class, after those that it inherits within its file."""
    bases = [definitions[base.id] for base in definition.bases if getattr(base, "id", None) in definitions]
    return [member for base in reversed(bases) for member in members(base, definitions)] + definition.body


def settings_in(statements):
    assigned = {statement.targets[0].id: statement.value for statement in statements
                if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)}
    return {name: ast.literal_eval(assigned[name]) if name in assigned else value for name, value in DEFAULTS.items()}


def test_classes(path):
    """The settings of each class of tests in a file, by its name."""
    tree = ast.parse(path.read_text(), path)
    definitions = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    # Tests that are made in a loop are added with setattr(CLASS, ...).
    extended = {ast.unparse(node.args[0]) for node in ast.walk(tree)
                if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "setattr"}
    found = {}
    for name, definition in definitions.items():
        statements = members(definition, definitions)
        has_tests = name in extended or any(getattr(member, "name", "").startswith("test") for member in statements)
        if definition.bases and has_tests:
            found[name] = settings_in(statements)
    return found


def main(kind_of_build):
    for path in sorted(TESTS.glob("*/*.py")):
        for name, settings in test_classes(path).items():
            if kind_of_build in settings["builds"]:
                properties = " ".join(f'{key} "{value}"' for key, value in settings["ctest"].items())
                print(f'add_python_test({path.parent.name}/{path.stem}/{name} "{path}" {name} {properties})')


if __name__ == "__main__":
    main(sys.argv[1])
