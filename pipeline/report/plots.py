"""Line plots, as SVG for the page and as PDF for a paper."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

_INK = "#010101"  # stands for the page's own text colour
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_STYLE = {
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), _INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "text.parse_math"), False),
    "svg.fonttype": "none",
    "svg.hashsalt": "lopside",
    "pdf.fonttype": 42,
}


class Plot(NamedTuple):
    x_label: str
    y_label: str
    lines: Mapping[str, Sequence[tuple[float, float]]]
    is_logarithmic: bool = False


def draw(plot: Plot) -> tuple[str, bytes]:
    """An `<svg>` element and a PDF file."""
    import matplotlib  # slow to import
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullFormatter

    svg = io.StringIO()
    pdf = io.BytesIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((4.6, 3.3), layout="constrained")
        axes = figure.add_subplot(xlabel=plot.x_label, ylabel=plot.y_label)
        for (label, points), colour in zip(plot.lines.items(), cycle(_COLOURS), strict=False):
            xs, ys = zip(*points, strict=True)
            style = "o-" if len(xs) < 25 else "-"
            axes.plot(xs, ys, style, color=colour, label=label, markersize=4)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if plot.is_logarithmic:
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(FormatStrFormatter("%g"))
                axis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.25)
        figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize="small")
        figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    element = svg.getvalue()[svg.getvalue().index("<svg") :]
    return element.replace(_INK, "currentColor"), pdf.getvalue()
