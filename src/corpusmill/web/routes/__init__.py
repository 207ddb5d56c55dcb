"""The REST API. Each module here has a `router`, and each route is a thin layer over `corpusmill.api`."""
