"""The rows or columns of numbers that lie among the features and are no measurements, such as an age."""
