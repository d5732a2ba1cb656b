"""Charts as values. Positions are percentages, so the SVG fits any width while its text keeps its size."""

from labbook.site.charts.choice import Plot, charts_of
from labbook.site.charts.intervals import IntervalPlot
from labbook.site.charts.lines import LinePlot
from labbook.site.charts.timeline import timelines_of

__all__ = ["IntervalPlot", "LinePlot", "Plot", "charts_of", "timelines_of"]
