"""Checks of a fitted model that need its rows again."""
