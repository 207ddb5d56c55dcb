from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json, print_next


def command(corpus: str, /, *, json: Json = False) -> None:
    """Verify a corpus's packs, resources and counters, and queue what is damaged."""
    from corpusmill.api.upkeep import check
    from corpusmill.cli.progress import watching

    with watching() as watcher:
        result = check(corpus, watcher=watcher)
    if json:
        print_json(result)
        return
    for name, count in result["damaged"].items():
        print(f"{name}: {count:,} outputs are missing or damaged, and will be made again.")
    for name in result["resources"]:
        print(f"{name}: its resource is damaged, and will be merged again.")
    for name in result["recounted"]:
        print(f"{name}: its counters were wrong, and have been rebuilt.")
    if result["damaged"] or result["resources"]:
        print_next("run", corpus)
    elif not result["recounted"]:
        print(f"{corpus} is intact.")
