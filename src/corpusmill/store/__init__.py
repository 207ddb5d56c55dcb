"""Packs and the file systems that hold them."""
