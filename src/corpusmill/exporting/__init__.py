"""Turn results into files at any place. This is what runs on workers, so nothing here opens the ledger."""
