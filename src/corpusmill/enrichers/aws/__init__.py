"""Amazon's AI services: one function for each task, which gets an `Account` and a document."""
