"""The functions behind the command line, the REST API and the pages."""
