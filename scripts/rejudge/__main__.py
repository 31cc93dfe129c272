import sys

from rejudge.cli.main import main

sys.exit(main())
