"""Training sets: their definition, their records and their files. Nothing here opens the ledger."""
