"""The scale of the values, sequencing depth, and the steps that are learned in each split."""
