"""The linear support vector machine, which both selects genes and tests lists."""
