"""From stored fits to the rows of the result tables."""
