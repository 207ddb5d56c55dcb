"""Formulas: collected as TeX with the authors' macros expanded, then converted by math-core."""
