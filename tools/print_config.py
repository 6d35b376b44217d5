#!/usr/bin/env python
"""The same as `mvgeo config`."""

import sys

from mvgeo_plugin.cli import main

if __name__ == "__main__":
    main(["config", *sys.argv[1:]])
