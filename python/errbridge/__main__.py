"""The entry point of `python -m errbridge`."""

import sys

from errbridge._cli import main

if __name__ == "__main__":
    sys.exit(main())
