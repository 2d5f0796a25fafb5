"""One model for each of many columns, all beside the same covariates. Start at `fit.py`."""
