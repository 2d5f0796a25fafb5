"""Choosing λ and smoothness: paths, folds and leave-one-out."""
