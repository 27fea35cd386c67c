import sys

from branchwise.cli import main

sys.exit(main())
