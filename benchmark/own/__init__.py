"""A user's own code, taken whole at planning: what a trial's ID covers is what the trial runs."""
