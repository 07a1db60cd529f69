"""The built-in selectors of this folder."""

from featstab.selectors.listing import Listing, Paper
from featstab.selectors.neural.listing import LUNDBERG

BREIMAN = Paper(
    "Breiman 2001",
    "Breiman L (2001). Random forests. Machine Learning 45: 5-32.",
)
CHEN = Paper(
    "Chen et al. 2015",
    "Chen L et al. (2015). glmgraph: an R package for variable selection and predictive modeling of "
    "structured genomic data. Bioinformatics 31(24): 3991-3993.",
)
FRIEDMAN = Paper(
    "Friedman 2001",
    "Friedman JH (2001). Greedy function approximation: a gradient boosting machine. Annals of Statistics "
    "29(5): 1189-1232.",
)
GUYON = Paper(
    "Guyon et al. 2002",
    "Guyon I, Weston J, Barnhill S, Vapnik V (2002). Gene selection for cancer classification using support"
    " vector machines. Machine Learning 46: 389-422.",
)
KURSA = Paper(
    "Kursa and Rudnicki 2010",
    "Kursa MB, Rudnicki WR (2010). Feature selection with the Boruta package. Journal of Statistical "
    "Software 36(11): 1-13.",
)
MEINSHAUSEN = Paper(
    "Meinshausen and Bühlmann 2010",
    "Meinshausen N, Bühlmann P (2010). Stability selection. Journal of the Royal Statistical Society B "
    "72(4): 417-473.",
)
TIBSHIRANI = Paper(
    "Tibshirani 1996",
    "Tibshirani R (1996). Regression shrinkage and selection via the lasso. Journal of the Royal "
    "Statistical Society B 58(1): 267-288.",
)
ZOU = Paper(
    "Zou and Hastie 2005",
    "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. Journal of the "
    "Royal Statistical Society B 67(2): 301-320.",
)

BUILT_IN = {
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
}
