"""The drift gate: a baseline of scores, and the check of later runs against it."""
