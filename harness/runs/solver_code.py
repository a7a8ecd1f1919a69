"""The code behind a solver, hashed so that an edit which can change an output makes a new run."""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest, digest_files
from witbench.harness.inspect_glue import registry_lookup

_PACKAGE = Path(__file__).parents[2]


def code_hash(solver: str) -> str:
    """Hash the solver's code without its comments, and the weights of the scorers that it calls."""
    files = solver_files(solver)
    folders = {file.parent for file in files if file.is_relative_to(_PACKAGE / "scorers")}
    shipped = (
        p for f in folders for name in ("*.safetensors", "assets/**/*") for p in f.glob(name)
    )
    code = sorted([file.name, _without_comments(file)] for file in files)
    return digest(code, digest_files(sorted(filter(Path.is_file, shipped))))


def solver_files(solver: str) -> list[Path]:
    """Find the solver's file, and all that it imports of witbench or from its own folder."""
    path = workspace.user_path(solver.rpartition("@")[0] or solver)
    if not path.is_file():
        factory: Any = registry_lookup("solver", solver) or registry_lookup("agent", solver)
        if factory is None:
            raise UserError(f"There is no solver {solver!r}. Give witbench/NAME, or FILE.py@NAME.")
        path = Path(inspect.getfile(inspect.unwrap(factory)))
    found = [path]
    for file in found:
        found += set(_imported(file, path.parent)).difference(found)
    return found


def _imported(file: Path, solver_folder: Path) -> Iterator[Path]:
    """Find the file behind each import of `file`, without running any of them."""
    for node in ast.walk(ast.parse(file.read_bytes(), file.name)):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names:
            parts = f"{module}.{alias.name}".strip(".").split(".")
            roots = [solver_folder, *(p.parent for p in file.parents if p.name == parts[0])]
            if level:
                roots = [file.parents[level - 1]]
            elif parts[0] == "witbench":
                roots, parts = [_PACKAGE], parts[1:]
            # In `from a import b`, `b` is either a module or a name in `a`.
            names = [parts, parts[:-1]] if isinstance(node, ast.ImportFrom) else [parts]
            places = [root.joinpath(*name) for root in roots for name in names]
            files = (each for p in places for each in (Path(f"{p}.py"), p / "__init__.py"))
            yield from islice(filter(Path.is_file, files), 1)


def _without_comments(file: Path) -> str:
    """Drop docstrings too, unless a model may read them, as it does those of tools and schemas."""
    code = ast.unparse(tree := ast.parse(file.read_bytes(), file.name))
    if re.search("__doc__|ResponseSchema", code):
        return code
    kept = (ast.FunctionDef, ast.AsyncFunctionDef) if re.search(r"@\S*tool\b|ToolDef", code) else ()
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list) and not isinstance(node, kept):
            body[:] = [each for each in body if not _is_docstring(each)]
    return ast.unparse(tree)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
