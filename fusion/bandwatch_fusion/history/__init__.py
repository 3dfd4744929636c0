"""The past, in SQLite: reports for a short while, then summaries that grow coarser with age."""
