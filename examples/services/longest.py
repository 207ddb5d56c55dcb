"""Two services in Python. Register both with: corpusmill service add longest.py"""

from collections import Counter

from corpusmill import Document, aggregator, analyzer


@analyzer(name="longest", version="0.1", input="import", accepts=["text/*"])
def longest(doc: Document) -> dict[str, str]:
    """Find a document's longest word."""
    words = doc.text.split()
    if not words:
        doc.warning("content", "empty", f"{doc.id} has no words")
        return {}
    return {"longestWord": max(words, key=len)}


@aggregator(name="initials", version="0.1", input="import", accepts=["text/*"], resource="initials.tsv")
def initials(doc: Document) -> Counter[str]:
    """Count the letters that the corpus's words start with."""
    return Counter(word[0].lower() for word in doc.text.split() if word[0].isalpha())
