"""Sources whose rows are not in memory, and samples of any source."""
