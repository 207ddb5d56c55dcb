"""Full-text search over documents, labels and tags, in an index that follows the ledger."""
