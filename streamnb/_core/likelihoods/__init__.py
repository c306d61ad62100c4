"""One likelihood per kind of feature, and the formulas that they share."""
