from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json, print_table


def command(*, json: Json = False) -> int:
    """Check the settings and back ends, and say which extras and programs are missing."""
    from corpusmill.api.doctor import diagnose

    found = diagnose()
    ok = all(check.ok for check in found.checks)
    if json:
        print_json({"ok": ok, **found._asdict()})
    else:
        rows = [[check.name, "ok" if check.ok else "FAILED", check.detail] for check in found.checks]
        rows += [[check.name, "ok" if check.ok else "missing", check.detail] for check in found.optional]
        print_table(["check", "result", "detail"], rows)
        print("\nRuns can start. What is missing is optional." if ok else "\nFix what has FAILED.")
    return 0 if ok else 1
