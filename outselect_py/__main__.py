import sys

from outselect_py.cli.main import main

sys.exit(main())
