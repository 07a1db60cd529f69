"""The papers to cite for the built-in selectors."""

from typing import NamedTuple


class Paper(NamedTuple):
    """A paper as a sentence cites it, and as a list of references gives it."""

    short: str
    reference: str


BACH = Paper(
    "Bach et al. 2015",
    "Bach S et al. (2015). On pixel-wise explanations for non-linear classifier decisions by layer-wise "
    "relevance propagation. PLoS ONE 10(7): e0130140.",
)
BREIMAN = Paper(
    "Breiman 2001",
    "Breiman L (2001). Random forests. Machine Learning 45: 5-32.",
)
BREITLING = Paper(
    "Breitling et al. 2004",
    "Breitling R, Armengaud P, Amtmann A, Herzyk P (2004). Rank products: a simple, yet powerful, new "
    "method to detect differentially regulated genes in replicated microarray experiments. FEBS Letters "
    "573: 83-92.",
)
CHEN = Paper(
    "Chen et al. 2015",
    "Chen L et al. (2015). glmgraph: an R package for variable selection and predictive modeling of "
    "structured genomic data. Bioinformatics 31(24): 3991-3993.",
)
CHEREDA = Paper(
    "Chereda et al. 2021",
    "Chereda H et al. (2021). Explaining decisions of graph convolutional neural networks: patient-specific"
    " molecular subnetworks responsible for metastasis prediction in breast cancer. Genome Medicine 13: 42.",
)
COX = Paper(
    "Cox 1972",
    "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34(2): "
    "187-220.",
)
DEFFERRARD = Paper(
    "Defferrard et al. 2016",
    "Defferrard M, Bresson X, Vandergheynst P (2016). Convolutional neural networks on graphs with fast "
    "localized spectral filtering. arXiv:1606.09375.",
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
KONONENKO = Paper(
    "Kononenko 1994",
    "Kononenko I (1994). Estimating attributes: analysis and extensions of RELIEF. Machine Learning: "
    "ECML-94, 171-182.",
)
KURSA = Paper(
    "Kursa and Rudnicki 2010",
    "Kursa MB, Rudnicki WR (2010). Feature selection with the Boruta package. Journal of Statistical "
    "Software 36(11): 1-13.",
)
LAW = Paper(
    "Law et al. 2014",
    "Law CW, Chen Y, Shi W, Smyth GK (2014). voom: precision weights unlock linear model analysis tools "
    "for RNA-seq read counts. Genome Biology 15: R29.",
)
LOVE = Paper(
    "Love et al. 2014",
    "Love MI, Huber W, Anders S (2014). Moderated estimation of fold change and dispersion for RNA-seq "
    "data with DESeq2. Genome Biology 15: 550.",
)
LUNDBERG = Paper(
    "Lundberg and Lee 2017",
    "Lundberg S, Lee S-I (2017). A unified approach to interpreting model predictions. arXiv:1705.07874.",
)
MEINSHAUSEN = Paper(
    "Meinshausen and Bühlmann 2010",
    "Meinshausen N, Bühlmann P (2010). Stability selection. Journal of the Royal Statistical Society B "
    "72(4): 417-473.",
)
MUZELLEC = Paper(
    "Muzellec et al. 2023",
    "Muzellec B, Telenczuk M, Cabeli V, Andreux M (2023). PyDESeq2: a python package for bulk RNA-seq "
    "differential expression analysis. Bioinformatics 39(9): btad547.",
)
PENG = Paper(
    "Peng et al. 2005",
    "Peng H, Long F, Ding C (2005). Feature selection based on mutual information: criteria of "
    "max-dependency, max-relevance, and min-redundancy. IEEE Transactions on Pattern Analysis and Machine "
    "Intelligence 27(8): 1226-1238.",
)
ROBINSON = Paper(
    "Robinson et al. 2010",
    "Robinson MD, McCarthy DJ, Smyth GK (2010). edgeR: a Bioconductor package for differential expression "
    "analysis of digital gene expression data. Bioinformatics 26(1): 139-140.",
)
SMYTH = Paper(
    "Smyth 2004",
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential expression in "
    "microarray experiments. Statistical Applications in Genetics and Molecular Biology 3(1).",
)
TIBSHIRANI = Paper(
    "Tibshirani 1996",
    "Tibshirani R (1996). Regression shrinkage and selection via the lasso. Journal of the Royal "
    "Statistical Society B 58(1): 267-288.",
)
TUSHER = Paper(
    "Tusher et al. 2001",
    "Tusher VG, Tibshirani R, Chu G (2001). Significance analysis of microarrays applied to the ionizing "
    "radiation response. PNAS 98(9): 5116-5121.",
)
URBANOWICZ = Paper(
    "Urbanowicz et al. 2018",
    "Urbanowicz RJ, Olson RS, Schmitt P, Meeker M, Moore JH (2018). Benchmarking relief-based feature "
    "selection methods for bioinformatics data mining. Journal of Biomedical Informatics 85: 168-188.",
)
YANG = Paper(
    "Yang and Moody 1999",
    "Yang HH, Moody J (1999). Data visualization and feature selection: new algorithms for nongaussian "
    "data. Advances in Neural Information Processing Systems 12: 687-693.",
)
ZOU = Paper(
    "Zou and Hastie 2005",
    "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. Journal of the "
    "Royal Statistical Society B 67(2): 301-320.",
)
