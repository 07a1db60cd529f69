"""From a suite to result tables: plan, fit, store, evaluate."""
