#!/bin/sh
# Writes its input in capitals. Messages for the report go to standard error.
set -e
[ -s "$1" ] || echo "Warning:content:empty $CORPUSMILL_ENTRY has no text" >&2
tr '[:lower:]' '[:upper:]' < "$1" > "$2"
