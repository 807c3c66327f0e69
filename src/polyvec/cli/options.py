"""Options that commands of several kinds take."""

from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(help="Print JSON Lines.", show_default=False)]
