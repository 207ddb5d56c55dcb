"""The flags that choose an export's documents, and the lines that say what became of them."""

from dataclasses import dataclass
from typing import Any

from cyclopts import Parameter

from corpusmill.cli.conditions import parse_conditions


@Parameter(name="*", group="Selection")
@dataclass(kw_only=True)
class Selector:
    status: list[str] | None = None
    """Results with this status, or all, in place of ok and warning. Can be repeated."""
    message: str | None = None
    """Documents that logged SEVERITY:CATEGORY, or SEVERITY:CATEGORY:WHAT."""
    where: list[str] | None = None
    """Documents with a property: NAME=VALUE, NAME=* for any value, NAME= for none. Can be repeated."""
    search: str | None = None
    """Documents that this search finds."""
    entry: list[str] | None = None
    """Just this entry. Can be repeated."""

    def arguments(self) -> dict[str, Any]:
        return {
            "status": self.status or (),
            "message": self.message or "",
            "where": parse_conditions(self.where or ()),
            "search": self.search or "",
            "entries": self.entry or (),
        }


def print_left_out(left_out: dict[str, int]) -> None:
    if left_out:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        print(f"Left out {sum(left_out.values()):,}: {reasons}.")
