"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

FitFolder = Annotated[Path, Argument(metavar="DIR", help="A folder that `fit` wrote.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, help="The same seed gives the same draws.")]
Width = Annotated[
    float, Option("--interval", metavar="P", help="The probability that an interval holds.")
]
Reliability = Annotated[float, Option(metavar="Q", help="The horizon's success rate.")]
Reliabilities = Annotated[
    list[float] | None,
    Option("--reliability", metavar="Q", help="A success rate; repeat it. Default: 0.5 and 0.8."),
]
Since = Annotated[str | None, Option(metavar="DATE", help="Where the trend starts.")]
TrendLimit = Annotated[
    str | None,
    Option(metavar="LENGTH", help="Leave longer horizons out of the trend. METR uses 16h."),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Refit on this Dask cluster. Default: this machine's cores."),
]
