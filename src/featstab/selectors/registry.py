"""Selectors by name. A module is imported only when one of its selectors is asked for."""

from importlib import import_module
from typing import Any

from featstab.errors import unknown
from featstab.selectors.base import Selector

#: name -> (module:class below featstab.selectors, description)
BUILT_IN = {
    "limma": ("limma:Limma", "moderated t or F"),
    "sam": ("sam:SAM", "significance analysis of microarrays"),
    "rankprod": ("rankprod:RankProd", "rank product over sample pairs"),
    "relieff": ("relieff:ReliefF", "Kononenko's ReliefF"),
    "svm": ("svm:SVM", "weights of a linear SVM"),
    "svm_rfe": ("svm:SVMRFE", "recursive elimination with a linear SVM"),
    "rf_gini": ("forest:RFGini", "random forest, mean decrease in Gini"),
    "rfe_rf": ("forest:RFERF", "recursive elimination with a random forest"),
    "glmgraph": ("glmgraph:Glmgraph", "network-constrained sparse logistic regression"),
    "glrp": ("neural:GLRP", "graph CNN explained by LRP"),
    "gcnn_shap": ("neural:GCNNShap", "graph CNN explained by DeepSHAP"),
    "mlp_lrp": ("neural:MLPLRP", "multilayer perceptron explained by LRP"),
    "mlp_shap": ("neural:MLPShap", "multilayer perceptron explained by DeepSHAP"),
    "anova": ("baselines:Anova", "baseline: ordinary F statistic"),
    "variance": ("baselines:Variance", "baseline: variance, blind to the labels"),
    "random": ("baselines:Random", "baseline: random scores"),
    "hub": ("baselines:Hub", "baseline: mean expression x sqrt(degree), blind to the labels"),
}


def get_selector(name: str, **params: Any) -> Selector:
    """Build a selector by name."""
    if name not in BUILT_IN:
        raise unknown("selector", name, BUILT_IN)
    module, attribute = BUILT_IN[name][0].split(":")
    return getattr(import_module(f"featstab.selectors.{module}"), attribute)(**params)
