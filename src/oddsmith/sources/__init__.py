"""Rows before they are encoded, wherever they live: in chunks, counted and sampled."""
