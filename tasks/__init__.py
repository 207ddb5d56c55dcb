"""What runs on a Dask worker for one partition. Nothing here opens the ledger."""
