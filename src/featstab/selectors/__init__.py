"""The feature selectors. Each part imports only those on the lines below its own:

ensemble, tuning           selectors that fit other selectors
merger, conformance        what those share; the checks of `featstab check`
registry                   selectors by reference
filters, models, neural    the built-in selectors, a module or folder for each method
plugins                    users' functions, estimators and R code as selectors
composite, memo, catalogue
base                       the `Selector` class
aggregation, answers, checks, fit, folds, graphs, papers
"""
