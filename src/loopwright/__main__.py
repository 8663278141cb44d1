"""`python -m loopwright`."""

import sys

from loopwright.cli.main import main

sys.exit(main())
