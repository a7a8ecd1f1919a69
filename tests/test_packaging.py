"""What an editable install hides: a folder left out of the wheel, or an undeclared import."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
SOURCES = [
    path.relative_to(ROOT)
    for folder in SETTINGS["tool"]["setuptools"]["package-dir"].values()
    for path in (ROOT / folder).rglob("*.py")
]
LOADED_BY_OTHERS = {"ipywidgets", "openai", "protobuf", "pyarrow", "sentencepiece"}


def test_every_folder_of_code_is_in_the_wheel():
    folders = {".".join(["witbench", *path.parent.parts]) for path in SOURCES}
    assert folders == set(SETTINGS["tool"]["setuptools"]["packages"])


def test_the_dependencies_are_what_is_imported():
    code = "\n".join((ROOT / path).read_text("utf-8") for path in SOURCES)
    found = re.findall(r"^ *(?:import (\w+)[\w. ]*$|from (\w+)[\w.]* import )", code, re.MULTILINE)
    modules = {"".join(pair) for pair in found} - {"witbench", *sys.stdlib_module_names}
    providers = packages_distributions()
    imported = {providers[module][0].lower().replace("_", "-") for module in modules}
    declared = {re.match(r"[\w-]+", line)[0] for line in SETTINGS["project"]["dependencies"]}
    assert imported == declared - LOADED_BY_OTHERS
