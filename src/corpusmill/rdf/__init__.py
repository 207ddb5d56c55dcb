"""Annotations: RDF from analysers, and SPARQL over it."""
