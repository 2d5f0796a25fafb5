"""Choosing λ and the degree, and judging the result on held-out rows."""
