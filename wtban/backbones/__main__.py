"""python -m wtban.backbones BACKBONE: put it in the cache, or print why it cannot be had."""

import sys

from wtban.backbones.cache import backbone_file
from wtban.errors import InputError

if __name__ == "__main__":
    try:
        backbone_file(sys.argv[1])
    except (InputError, OSError) as error:
        print(f"\n{error}")
        sys.exit(1)
