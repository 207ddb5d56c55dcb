"""Services run in child processes, so that a crash, a hang or a memory hog costs one document."""
