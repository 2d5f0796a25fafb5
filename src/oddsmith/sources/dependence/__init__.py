"""Which rows belong together, and so must be held out together. Start at `judging.py`."""
