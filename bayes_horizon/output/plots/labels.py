"""Names beside points, placed as the figure is drawn so that none covers another."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform
from numpy.typing import ArrayLike

from bayes_horizon.output.plots.style import GREY, INK, wrapped

_DISTANCES = (5, 14, 24, 36, 50)  # points; all but the first get a leader line
_CLEARANCE = 8  # points
_DIRECTIONS = np.radians([180, 0, 150, -30, 120, -60, 210, 30])


class Labels(Artist):
    """Names the first points first, and leaves out a name that has no room.

    `points` may go on past `names`, with more places to keep clear, as `lines` are.
    """

    zorder = 4

    def __init__(
        self, ax: Axes, names: Sequence[str], points: np.ndarray, lines: Sequence[ArrayLike] = ()
    ) -> None:
        super().__init__()
        self._points, self._lines = points, np.vstack([np.empty((0, 2)), *lines])
        self._texts = [
            Text(text=wrapped(name, 36), size=7, color=INK, va="center") for name in names
        ]
        for text in self._texts:
            text.set(figure=ax.figure, transform=IdentityTransform())
        self.set_in_layout(False)
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes
        point = float(np.asarray(renderer.points_to_pixels(1)))
        centres = self.axes.transData.transform(self._points)
        dots = np.hstack([centres - 3 * point, centres + 3 * point])
        strokes = np.tile(self.axes.transData.transform(self._lines), 2)
        boxes = np.empty((0, 4))
        for text, centre in zip(self._texts, centres, strict=False):
            size = np.add(text.get_window_extent(renderer).size, point)
            taken = np.vstack([dots, strokes, boxes])
            apart = np.abs(centres - centre).max(axis=1) > 3 * point
            barriers = np.vstack([dots[apart], boxes])  # which a leader line may not cross
            for anchor, side, box, distance in _places(centre, size, point):
                if not _inside(box, self.axes.bbox) or _hits(box, taken):
                    continue
                gaps = np.hypot(*(centres - anchor).T) / point
                if np.sum(gaps < _CLEARANCE) > (distance < _CLEARANCE):
                    continue  # it would seem to name another point
                leader = np.tile(np.linspace(centre, anchor, 15), 2)
                if any(_hits(step, barriers) for step in leader):
                    continue
                if distance > _DISTANCES[0]:
                    self._lead(renderer, centre, anchor)
                text.set(position=anchor, horizontalalignment=side)
                text.draw(renderer)
                boxes, strokes = np.vstack([boxes, box]), np.vstack([strokes, leader])
                break

    def _lead(self, renderer: RendererBase, start: np.ndarray, end: np.ndarray) -> None:
        ends = start + np.array([[0.15], [0.95]]) * (end - start)
        line = Line2D(*ends.T, color=GREY, linewidth=0.4, transform=IdentityTransform())
        line.set_figure(self.figure)
        line.draw(renderer)


def _places(
    centre: np.ndarray, size: np.ndarray, point: float
) -> Iterator[tuple[np.ndarray, str, np.ndarray, float]]:
    """Where a label could go, nearest first: its anchor, alignment, box and distance."""
    width, height = size
    for distance in _DISTANCES:
        for angle in _DIRECTIONS:
            x, y = anchor = centre + distance * point * np.array([np.cos(angle), np.sin(angle)])
            left, side = (x, "left") if x > centre[0] else (x - width, "right")
            box = np.array([left, y - height / 2, left + width, y + height / 2])
            yield anchor, side, box, distance


def _inside(box: np.ndarray, frame: Bbox) -> bool:
    return frame.contains(*box[:2]) and frame.contains(*box[2:])


def _hits(box: np.ndarray, others: np.ndarray) -> bool:
    return bool(((others[:, :2] < box[2:]) & (others[:, 2:] > box[:2])).all(axis=1).any())
