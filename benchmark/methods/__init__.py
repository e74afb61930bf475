"""Everything that a suite can name as a `model`, behind one interface."""
