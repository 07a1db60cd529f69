"""The papers behind the built-in selectors and measures, by the short form that a sentence cites."""

REFERENCES = {
    "Bach et al. 2015": "Bach S et al. (2015). On pixel-wise explanations for non-linear classifier "
    "decisions by layer-wise relevance propagation. PLoS ONE 10(7): e0130140.",
    "Breiman 2001": "Breiman L (2001). Random forests. Machine Learning 45: 5-32.",
    "Breitling et al. 2004": "Breitling R, Armengaud P, Amtmann A, Herzyk P (2004). Rank products: a simple, "
    "yet powerful, new method to detect differentially regulated genes in replicated microarray experiments. "
    "FEBS Letters 573: 83-92.",
    "Chen et al. 2015": "Chen L et al. (2015). glmgraph: an R package for variable selection and predictive "
    "modeling of structured genomic data. Bioinformatics 31(24): 3991-3993.",
    "Chereda et al. 2021": "Chereda H et al. (2021). Explaining decisions of graph convolutional neural "
    "networks: patient-specific molecular subnetworks responsible for metastasis prediction in breast "
    "cancer. Genome Medicine 13: 42.",
    "Defferrard et al. 2016": "Defferrard M, Bresson X, Vandergheynst P (2016). Convolutional neural "
    "networks on graphs with fast localized spectral filtering. arXiv:1606.09375.",
    "Guyon et al. 2002": "Guyon I, Weston J, Barnhill S, Vapnik V (2002). Gene selection for cancer "
    "classification using support vector machines. Machine Learning 46: 389-422.",
    "Kononenko 1994": "Kononenko I (1994). Estimating attributes: analysis and extensions of RELIEF. "
    "Machine Learning: ECML-94, 171-182.",
    "Lundberg and Lee 2017": "Lundberg S, Lee S-I (2017). A unified approach to interpreting model "
    "predictions. arXiv:1705.07874.",
    "Mungloo-Dilmohamud et al. 2019": "Mungloo-Dilmohamud Z, Jaufferally-Fakim Y, Peña-Reyes C (2019). "
    "Exploring the stability of feature selection methods across a palette of gene expression datasets. "
    "ICBBE '19. doi:10.1145/3375923.3375938.",
    "Nogueira et al. 2018": "Nogueira S, Sechidis K, Brown G (2018). On the stability of feature selection "
    "algorithms. Journal of Machine Learning Research 18(174): 1-54.",
    "Smyth 2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
    "expression in microarray experiments. Statistical Applications in Genetics and Molecular Biology 3(1).",
    "Tibshirani 1996": "Tibshirani R (1996). Regression shrinkage and selection via the lasso. Journal of "
    "the Royal Statistical Society B 58(1): 267-288.",
    "Tusher et al. 2001": "Tusher VG, Tibshirani R, Chu G (2001). Significance analysis of microarrays "
    "applied to the ionizing radiation response. PNAS 98(9): 5116-5121.",
}

# A built-in selector's name -> what it is, and its papers. Any other selector is given by its name.
SELECTORS: dict[str, tuple[str, ...]] = {
    "limma": ("moderated t or F statistic", "Smyth 2004"),
    "sam": ("SAM statistic", "Tusher et al. 2001"),
    "rankprod": ("rank product", "Breitling et al. 2004"),
    "relieff": ("ReliefF", "Kononenko 1994"),
    "svm": ("weights of a linear SVM",),
    "svm_rfe": ("recursive elimination with a linear SVM", "Guyon et al. 2002"),
    "rf_gini": ("a random forest's mean decrease in Gini impurity", "Breiman 2001"),
    "rfe_rf": ("recursive elimination with a random forest", "Breiman 2001"),
    "glmgraph": ("network-constrained sparse logistic regression", "Chen et al. 2015"),
    "glrp": ("graph CNN explained by LRP", "Defferrard et al. 2016", "Chereda et al. 2021"),
    "gcnn_shap": ("graph CNN explained by DeepSHAP", "Defferrard et al. 2016", "Lundberg and Lee 2017"),
    "mlp_lrp": ("multilayer perceptron explained by LRP", "Bach et al. 2015"),
    "mlp_shap": ("multilayer perceptron explained by DeepSHAP", "Lundberg and Lee 2017"),
    "anova": ("ordinary F statistic",),
    "variance": ("variance, blind to the labels",),
    "random": ("random scores",),
    "hub": ("mean expression times the root of the network degree, blind to the labels",),
    "lasso": ("L1-penalised logistic regression", "Tibshirani 1996"),
    "multisurf": ("MultiSURF, through skrebate",),
    "rf_shap": ("random forest explained by SHAP", "Breiman 2001", "Lundberg and Lee 2017"),
    "r_limma": ("the R package limma", "Smyth 2004"),
    "r_sam": ("the R package samr", "Tusher et al. 2001"),
    "consensus": ("one selector merged over seeds",),
    "ensemble": ("merged rankings",),
}

# A library that only some selectors use -> those selectors.
USED_BY = {
    "torch": {"glrp", "gcnn_shap", "mlp_lrp", "mlp_shap"},
    "shap": {"rf_shap"},
    "skrebate": {"multisurf"},
    "rpy2": {"r_limma", "r_sam"},
}
