"""The built-in services. Every module here is imported, so heavy imports wait for first use."""
