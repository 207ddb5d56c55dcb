"""LaTeX, and the packages that every document may use without loading them."""
