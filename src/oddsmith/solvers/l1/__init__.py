"""Steps under an L1 penalty or bounds, and what speeds up a path of such fits."""
