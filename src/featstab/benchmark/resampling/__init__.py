"""Designs: the splits of a dataset's samples, and the shuffled outcomes that go with them."""
