#!/usr/bin/env python
"""The same as `mvgeo browse`."""

import sys

from mvgeo_plugin.cli import main

if __name__ == "__main__":
    main(["browse", *sys.argv[1:]])
