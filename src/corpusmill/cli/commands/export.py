from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json


def command(
    corpus: str, service: str, destination: str, /, *, format: str = "files", json: Json = False
) -> None:
    """Write a service's results to a folder or URL."""
    from corpusmill.api.exports import export

    result = export(corpus, service, destination, format=format)
    if json:
        print_json(result)
    else:
        print(f"Exported {result['documents']:,} documents to {result['destination']}.")
        for reason, count in result["left_out"].items():
            print(f"Left out {count:,}: {reason}")
