#!/usr/bin/env python
"""The same as `mvgeo test`."""

import sys

from mvgeo_plugin.cli import main

if __name__ == "__main__":
    main(["test", *sys.argv[1:]])
