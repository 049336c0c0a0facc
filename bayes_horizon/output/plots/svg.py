"""A plot as SVG for a page. Its text stays text, so the browser's fonts show any script."""

import io
import re
from collections.abc import Callable

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes

from bayes_horizon.output.plots.canvas import Sheet

# A page needs no namespaces, and the numbered names of groups would repeat from plot to plot.
_NEEDLESS = re.compile(r'(?<=<g) id="[\w.]+"| xmlns(?::xlink)?="http://www\.w3\.org/[\w/]+"')


def inline_svg(draw: Callable[[Axes], object], name: str) -> Markup:
    """`name` keeps the identifiers in this plot apart from those in the page's others."""
    text = io.StringIO()
    with style.context(["default", {"svg.fonttype": "none", "svg.hashsalt": name}]):
        sheet = Sheet()
        draw(sheet.add_subplot())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        sheet.savefig(text, format="svg", metadata=blank)
    svg = text.getvalue()
    return Markup(_NEEDLESS.sub("", svg[svg.index("<svg") :]))
