"""The built-in selectors: where each one's class is, what it does, and whom to cite for it."""

from typing import NamedTuple

from featstab.selectors.papers import (
    BACH,
    BREIMAN,
    BREITLING,
    CHEN,
    CHEREDA,
    COX,
    DEFFERRARD,
    FRIEDMAN,
    GUYON,
    KONONENKO,
    KURSA,
    LAW,
    LOVE,
    LUNDBERG,
    MEINSHAUSEN,
    MUZELLEC,
    PENG,
    ROBINSON,
    SMYTH,
    TIBSHIRANI,
    TUSHER,
    URBANOWICZ,
    YANG,
    ZOU,
    Paper,
)


class Listing(NamedTuple):
    """`place` is module:class below `featstab.selectors`; `libraries` are those that only it needs."""

    place: str
    description: str
    papers: tuple[Paper, ...] = ()
    libraries: tuple[str, ...] = ()


BUILT_IN = {
    "limma": Listing("filters.limma:Limma", "moderated t or F statistic", (SMYTH,)),
    "sam": Listing("filters.sam:SAM", "SAM statistic", (TUSHER,)),
    "steady": Listing("filters.steady:Steady", "robust correlation with a prior learned from all genes"),
    "rankprod": Listing("filters.rankprod:RankProd", "rank product", (BREITLING,)),
    "relieff": Listing("filters.relief.relieff:ReliefF", "ReliefF", (KONONENKO,)),
    "cox": Listing("filters.cox:Cox", "score test of Cox's model", (COX,)),
    "correlation": Listing("filters.simple:Correlation", "correlation with the outcome"),
    "fold_change": Listing("filters.simple:FoldChange", "log fold change"),
    "wilcoxon": Listing("filters.simple:Wilcoxon", "Wilcoxon's rank-sum or the Kruskal-Wallis statistic"),
    "voom": Listing("filters.counts.voom:Voom", "LIMMA on counts, with voom's weights", (LAW, SMYTH)),
    "edger": Listing(
        "filters.counts.edger:EdgeR",
        "the quasi-likelihood F test of the R package edgeR, on counts",
        (ROBINSON,),
        libraries=("rpy2", "R", "edgeR"),
    ),
    "deseq2": Listing(
        "filters.counts.deseq2:DESeq2",
        "DESeq2's Wald test on counts, through PyDESeq2",
        (LOVE, MUZELLEC),
        libraries=("pydeseq2",),
    ),
    "mutual_info": Listing("filters.information:MutualInfo", "mutual information with the outcome"),
    "mrmr": Listing("filters.information:MRMR", "minimum redundancy, maximum relevance", (PENG,)),
    "jmi": Listing("filters.information:JMI", "joint mutual information", (YANG,)),
    "subnetwork": Listing(
        "filters.network.subnetwork:Subnetwork", "genes that follow the outcome, grown along the network"
    ),
    "anova": Listing("filters.baselines:Anova", "ordinary F statistic"),
    "variance": Listing("filters.baselines:Variance", "variance, blind to the labels"),
    "random": Listing("filters.baselines:Random", "random scores"),
    "hub": Listing(
        "filters.baselines:Hub", "mean expression times the root of the network degree, blind to the labels"
    ),
    "gene_list": Listing("filters.gene_list:GeneList", "your own list or a published one"),
    "multisurf": Listing("filters.relief.multisurf:MultiSURF", "MultiSURF", (URBANOWICZ,)),
    "surf": Listing("filters.relief.variants:SURF", "SURF", (URBANOWICZ,)),
    "surfstar": Listing("filters.relief.variants:SURFstar", "SURF*", (URBANOWICZ,)),
    "multisurfstar": Listing("filters.relief.variants:MultiSURFstar", "MultiSURF*", (URBANOWICZ,)),
    "svm": Listing("models.svm:SVM", "weights of a linear SVM"),
    "svm_rfe": Listing("models.svm:SVMRFE", "recursive elimination with a linear SVM", (GUYON,)),
    "rf_gini": Listing("models.forests.forest:RFGini", "a random forest's importances", (BREIMAN,)),
    "rfe_rf": Listing(
        "models.forests.forest:RFERF", "recursive elimination with a random forest", (BREIMAN,)
    ),
    "glmgraph": Listing("models.linear.glmgraph:Glmgraph", "network-constrained sparse regression", (CHEN,)),
    "lasso": Listing("models.linear.lasso:Lasso", "L1-penalised regression", (TIBSHIRANI,)),
    "elastic_net": Listing(
        "models.linear.lasso:ElasticNet", "regression with an L1 and a ridge penalty", (ZOU,)
    ),
    "stability_selection": Listing(
        "models.linear.stability:StabilitySelection",
        "how often the lasso picks a gene in halves of the samples",
        (MEINSHAUSEN,),
    ),
    "boruta": Listing("models.forests.boruta:Boruta", "random forests against shuffled genes", (KURSA,)),
    "boosting": Listing("models.forests.boosting:Boosting", "gradient-boosted trees", (FRIEDMAN,)),
    "rf_shap": Listing(
        "models.forests.rf_shap:RFShap",
        "random forest explained by SHAP",
        (BREIMAN, LUNDBERG),
        libraries=("shap",),
    ),
    "glrp": Listing(
        "neural.methods:GLRP", "graph CNN explained by LRP", (DEFFERRARD, CHEREDA), libraries=("torch",)
    ),
    "gcnn_shap": Listing(
        "neural.methods:GCNNShap",
        "graph CNN explained by DeepSHAP",
        (DEFFERRARD, LUNDBERG),
        libraries=("torch",),
    ),
    "mlp_lrp": Listing(
        "neural.methods:MLPLRP", "multilayer perceptron explained by LRP", (BACH,), libraries=("torch",)
    ),
    "mlp_shap": Listing(
        "neural.methods:MLPShap",
        "multilayer perceptron explained by DeepSHAP",
        (LUNDBERG,),
        libraries=("torch",),
    ),
    "r_limma": Listing(
        "plugins.r.packages:RLimma", "the R package limma", (SMYTH,), libraries=("R", "limma")
    ),
    "r_sam": Listing("plugins.r.packages:RSAM", "the R package samr", (TUSHER,), libraries=("R", "samr")),
    "consensus": Listing("ensemble:Consensus", "one selector merged over seeds"),
    "ensemble": Listing("ensemble:Ensemble", "several selectors, or one over bootstraps, merged"),
    "tuned": Listing("tuning:Tuned", "one selector with its parameters chosen inside the training split"),
}
