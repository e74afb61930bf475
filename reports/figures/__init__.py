"""Figures as light SVG, the same on the page and in the exported files."""
