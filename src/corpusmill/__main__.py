import sys

from corpusmill.cli.main import main

sys.exit(main())
