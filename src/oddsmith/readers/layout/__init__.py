"""Which rows of a text file or a sheet are the table, and which are titles, remarks or totals.

`header` finds where the table starts. Below that, `filter` leaves out the rows that `remarks` and
`summaries` recognise.
"""
