"""Inspect's entry point: registers every scorer, system and task by importing its file.

So a new file needs no listing, and must keep torch out of its top-level imports.
"""

import importlib
import pkgutil

for _package in ("witbench.scorers", "witbench.systems", "witbench.tasks"):
    for _module in pkgutil.iter_modules(importlib.import_module(_package).__path__):
        if not _module.ispkg:
            importlib.import_module(f"{_package}.{_module.name}")
