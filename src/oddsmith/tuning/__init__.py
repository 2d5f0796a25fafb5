"""The path under which the manual has published `Tuning`."""
