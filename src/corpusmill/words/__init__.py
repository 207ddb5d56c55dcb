"""Words and sentences in XHTML: finding them, marking them and reading them back."""
