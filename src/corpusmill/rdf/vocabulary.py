"""The namespaces that annotations and queries can use without declaring them."""

TERMS = "urn:corpusmill:terms#"
"""Where the plain keys of an analyser's dict go."""

PREFIXES = {
    "cm": TERMS,
    "cortex": "http://kwarc.info/mock#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "oa": "http://www.w3.org/ns/oa#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
