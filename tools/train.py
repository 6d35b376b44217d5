#!/usr/bin/env python
"""The same as `mvgeo train`."""

import sys

from mvgeo_plugin.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
