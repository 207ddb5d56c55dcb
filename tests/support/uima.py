"""Documents and type systems for UIMA's tests, and dkpro-cassis as the independent reader."""

import cassis

from corpusmill import Content, Document
from corpusmill.words.marking import tokenize

XHTML = "application/xhtml+xml"


def page(body, language="en"):
    head = "<head><title>A title</title></head>"
    return f'<html xmlns="http://www.w3.org/1999/xhtml" lang="{language}">{head}<body>{body}</body></html>'


def tokenised(body, language="en"):
    return Document("a/paper", Content(tokenize(page(body, language)).encode(), XHTML))


def descriptor(name, supertype="uima.tcas.Annotation", **ranges):
    types = cassis.TypeSystem()
    created = types.create_type(name, supertype)
    for feature, range in ranges.items():
        types.create_feature(created, feature, range if "." in range else f"uima.cas.{range}")
    return types.to_xml()


def load(xmi, types):
    return cassis.load_cas_from_xmi(xmi.decode(), cassis.load_typesystem(types.decode()))


def loaded(content):
    assert isinstance(content, Content), content
    return load(content.data, content.files["TypeSystem.xml"])
