"""The ledger: which documents there are, what became of each, and the counters behind the reports."""
