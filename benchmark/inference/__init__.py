"""Models outside the benchmark: training one on a whole cohort, applying it, and exporting it."""
