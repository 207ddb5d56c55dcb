"""Services for the pages' tests."""

import re

from corpusmill import Suggestion, converter, enricher


@enricher(name="topic", version="0.1", input="import", kind="/classification/topic")
def topic(doc):
    """Suggests what the document's comments say."""
    found = re.findall(r"% topic (\S+) ([\d.]+)", doc.text)
    return [Suggestion(property="dc:subject", label=label, confidence=float(sure)) for label, sure in found]


@converter(name="unchanged", version="0.1", output="text/html", options={"ending": "", "folder": ""})
def unchanged(doc):
    """Passes on whatever markup the document has, as an outside converter may."""
    if "<script>" in doc.text:
        doc.warning("<i>category</i>", '"><i>what</i>&x=1', "<i>details</i>")
    return doc.text + doc.options["ending"]
