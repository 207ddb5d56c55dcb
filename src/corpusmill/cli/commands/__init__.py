"""One module per command, found by its name. Each defines `command`: a function or a group."""
