"""What every command shares on the terminal."""

from typing import Annotated

from cyclopts import Parameter
from rich.console import Console

JsonFlag = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON instead.")]


def tell(message: str) -> None:
    """Progress and remarks go to standard error, which leaves standard output to the result."""
    Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True).print(message)
