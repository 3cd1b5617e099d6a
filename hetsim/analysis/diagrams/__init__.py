"""A platform as a graph to draw, with a run's loads on its links."""
