"""Paths over λ, and choosing λ."""
