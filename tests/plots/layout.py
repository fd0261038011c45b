"""What an editor would send back: text that runs into other text, or off the page."""

from itertools import combinations
from unittest import mock

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D


def drawn_text(drawn):
    """Each line of text that is really drawn, with its outline in pixels."""
    figure, found, draw_text = drawn.figure, [], RendererAgg.draw_text

    def record(renderer, gc, x, y, text, font, angle, ismath=False, mtext=None):
        assert not ismath, f"{text!r} was read as mathematics"
        width, height, descent = renderer.get_text_width_height_descent(text, font, False)
        box = np.array([(0, -descent), (width, -descent), (width, height - descent), (0, height - descent)])
        found.append((text, Affine2D().rotate_deg(angle).translate(x, renderer.height - y).transform(box)))
        draw_text(renderer, gc, x, y, text, font, angle, ismath, mtext)

    with mock.patch.object(RendererAgg, "draw_text", record):
        FigureCanvasAgg(figure).draw()
    return found


def faults(drawn):
    texts, size = drawn_text(drawn), drawn.figure.bbox.size
    found = [f"{text!r} is clipped" for text, box in texts if (box < -0.5).any() or (box > size + 0.5).any()]
    shapes = [(text, box.min(0), box.max(0), Path([*box, box[0]], closed=True)) for text, box in texts]
    for (first, low, high, one), (second, other_low, other_high, other) in combinations(shapes, 2):
        if (low < other_high).all() and (other_low < high).all() and one.intersects_path(other):
            found.append(f"{first!r} overlaps {second!r}")
    return found
