"""Reading sources: `listing` cuts one into units, and `reading` turns a unit into entries."""
