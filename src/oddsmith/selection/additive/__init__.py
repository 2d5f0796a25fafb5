"""Choosing an additive model from rows in memory: its knots, its pairs, and a prior for each of its terms.

Start at `choice.py`. No rows are held out: every choice is made by the Laplace approximation to the evidence.
"""
