"""TeX's own commands."""
