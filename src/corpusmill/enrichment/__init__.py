"""From what enrichers found to a document's properties, and the labels that people give."""
