"""The web application: the REST API in `routes/` and the pages in `pages/`."""
