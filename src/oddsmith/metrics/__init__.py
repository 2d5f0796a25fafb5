"""How good predictions are, from sums that can be added up over chunks of rows."""
