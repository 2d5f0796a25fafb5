"""Logistic regression that is exact by default, fast, and plain enough to learn from."""
