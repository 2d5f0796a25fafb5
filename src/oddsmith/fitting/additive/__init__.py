"""The additive model, wherever its rows live: terms are chosen on a sample, and fitted to all rows."""
