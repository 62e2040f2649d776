"""Checks that the modules of the Python package import each other in no cycle.

An import counts wherever it stands, also in a function or under TYPE_CHECKING.
"""

import ast
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path, PurePath

# Each is a package with a cycle, as its files' texts. They show that the check can fail.
_PLANTED = (
    {"p/a.py": "import p.b", "p/b.py": "from p.a import x"},
    {"p/a.py": "from p import b", "p/b.py": "def f():\n  from . import a"},
    {"p/__init__.py": "from .q.a import x", "p/q/a.py": "if TYPE_CHECKING:\n  from p import x"},
)


def module_of(path: str) -> str:
    return ".".join(PurePath(path).with_suffix("").parts).removesuffix(".__init__")


def imports_in(path: str, text: str, modules: set[str]) -> Iterator[str]:
    package = ".".join(PurePath(path).parent.parts)
    for node in ast.walk(ast.parse(text, path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{source}.{alias.name}" if f"{source}.{alias.name}" in modules else source


def cycle_in(files: dict[str, str]) -> list[str]:
    """Each module of the result imports the next. It is empty if there is no cycle."""
    modules = set(map(module_of, files))
    graph = {module_of(path): set(imports_in(path, text, modules)) for path, text in files.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def main() -> int:
    root = Path(__file__).resolve().parents[1] / "python"
    paths = [path for suffix in ("py", "pyi") for path in root.glob(f"warpfold/**/*.{suffix}")]
    faults = [f"a planted cycle went unseen: {files}" for files in _PLANTED if not cycle_in(files)]
    if cycle := cycle_in({path.relative_to(root).as_posix(): path.read_text() for path in paths}):
        faults.append("an import cycle: " + " -> ".join(cycle))
    print(*faults, f"{len(paths)} modules, {len(faults)} faults", sep="\n")
    return 1 if faults or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
