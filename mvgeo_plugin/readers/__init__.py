"""The tables, labels, images and recordings that several methods read."""
