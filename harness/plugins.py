"""Inspect's entry point: registers every scorer, system and task by importing its file.

So a new file needs no listing, and must keep torch out of its top-level imports.
"""

import importlib
import pkgutil

_ROOMS = ("scorers", "scorers.checks", "scorers.translation", "systems", "tasks")

importlib.import_module("witbench.systems.local.provider")
for _room in _ROOMS:
    for _module in pkgutil.iter_modules(importlib.import_module(f"witbench.{_room}").__path__):
        if not _module.ispkg:
            importlib.import_module(f"witbench.{_room}.{_module.name}")
