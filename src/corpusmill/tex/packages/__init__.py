"""Packages that need Python and are loaded on demand. Each module has `bindings`."""
