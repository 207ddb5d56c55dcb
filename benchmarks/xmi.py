"""XMI export of tokenised documents, beside a plain dkpro-cassis loop on the same documents.

Both read the `tei` output and write DocumentMetaData, Sentence and Token. The loop gets the simplest
text there is (every text node as it stands), so it does less than corpusmill does.
"""

import argparse
import random
import time
from collections.abc import Callable

import cassis
from lxml import etree

from corpusmill import Document
from corpusmill.model import Content
from corpusmill.uima import dkpro
from corpusmill.uima.documents import XHTML, export_xmi
from corpusmill.words.marking import tokenize

TARGET = 2.0
WORDS = "the group acts freely on a compact Kähler manifold whose 𝔽-points we count by induction"


def sample(number: int, paragraphs: int) -> Document:
    choose = random.Random(number)

    def sentence() -> str:
        return " ".join(choose.choices(WORDS.split(), k=choose.randint(8, 30))).capitalize() + "."

    body = "".join(f"<p>{' '.join(sentence() for _ in range(5))}</p>\n" for _ in range(paragraphs))
    page = (
        f'<html xmlns="http://www.w3.org/1999/xhtml"><head><title>T</title></head><body>{body}</body></html>'
    )
    return Document(f"paper{number}", Content(tokenize(page).encode(), XHTML))


def with_cassis(doc: Document, types: cassis.TypeSystem) -> bytes:
    layers = {"ltx_sentence": types.get_type(dkpro.SENTENCE), "ltx_word": types.get_type(dkpro.TOKEN)}
    pieces, begins, annotations = [], [], []
    length = 0
    for event, node in etree.iterwalk(etree.fromstring(doc.data), events=("start", "end")):
        if event == "start":
            begins.append(length)
        elif (begin := begins.pop()) < length and (layer := layers.get(node.get("class", ""))):
            annotations.append(layer(begin=begin, end=length, id=node.get("id")))
        if text := node.text if event == "start" else node.tail:
            pieces.append(text)
            length += len(text)
    cas = cassis.Cas(types, sofa_string="".join(pieces), sofa_mime="text")
    cas.add(types.get_type(dkpro.METADATA)(begin=0, end=length, documentId=doc.id, documentUri=doc.uri))
    cas.add_all(annotations)
    return str(cas.to_xmi()).encode()


def measure(export: Callable[[Document], bytes], docs: list[Document]) -> tuple[float, int]:
    """CPU seconds, and the number of tokens written."""
    start = time.process_time()
    written = [export(doc) for doc in docs]
    return time.process_time() - start, sum(xmi.count(b":Token ") for xmi in written)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="ten times as many documents")
    scale = 10 if parser.parse_args().full else 1
    types = cassis.load_typesystem(dkpro.TYPES.xml.decode())
    for label, count, paragraphs in (("abstracts", 300, 2), ("papers", 10, 80)):
        docs = [sample(number, paragraphs) for number in range(count * scale)]
        theirs, their_tokens = measure(lambda doc: with_cassis(doc, types), docs)
        ours, our_tokens = measure(lambda doc: export_xmi({"tei": doc}).xmi, docs)
        if our_tokens != their_tokens:
            raise SystemExit(f"corpusmill wrote {our_tokens} tokens and dkpro-cassis {their_tokens}.")
        print(
            f"{len(docs)} {label}: corpusmill {our_tokens / ours:,.0f} tokens/s, dkpro-cassis "
            f"{our_tokens / theirs:,.0f} tokens/s: {theirs / ours:.1f}x (target {TARGET:g}x)"
        )


if __name__ == "__main__":
    main()
