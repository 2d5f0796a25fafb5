"""What each column is: its type, spelling, missing cells and levels, for files and frames alike."""
