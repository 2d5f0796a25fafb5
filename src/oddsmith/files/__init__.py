"""Fitting to files, and applying a model to them."""
