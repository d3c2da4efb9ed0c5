"""python -m wtban.trunks BACKBONE: put a trunk in the cache, or print why it cannot be had."""

import sys

from wtban.errors import InputError
from wtban.trunks.cache import trunk_file

if __name__ == "__main__":
    try:
        trunk_file(sys.argv[1])
    except (InputError, OSError) as error:
        print(f"\n{error}")
        sys.exit(1)
