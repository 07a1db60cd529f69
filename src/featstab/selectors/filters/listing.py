"""The built-in selectors of this folder."""

from featstab.selectors.listing import Listing, Paper

BREITLING = Paper(
    "Breitling et al. 2004",
    "Breitling R, Armengaud P, Amtmann A, Herzyk P (2004). Rank products: a simple, yet powerful, new "
    "method to detect differentially regulated genes in replicated microarray experiments. FEBS Letters "
    "573: 83-92.",
)
COX = Paper(
    "Cox 1972",
    "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34(2): "
    "187-220.",
)
KONONENKO = Paper(
    "Kononenko 1994",
    "Kononenko I (1994). Estimating attributes: analysis and extensions of RELIEF. Machine Learning: "
    "ECML-94, 171-182.",
)
SMYTH = Paper(
    "Smyth 2004",
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential expression in "
    "microarray experiments. Statistical Applications in Genetics and Molecular Biology 3(1).",
)
TUSHER = Paper(
    "Tusher et al. 2001",
    "Tusher VG, Tibshirani R, Chu G (2001). Significance analysis of microarrays applied to the ionizing "
    "radiation response. PNAS 98(9): 5116-5121.",
)

BUILT_IN = {
    "limma": Listing("filters.limma:Limma", "moderated t or F statistic", (SMYTH,)),
    "sam": Listing("filters.sam:SAM", "SAM statistic", (TUSHER,)),
    "rankprod": Listing("filters.rankprod:RankProd", "rank product", (BREITLING,)),
    "relieff": Listing("filters.relieff:ReliefF", "ReliefF", (KONONENKO,)),
    "cox": Listing("filters.cox:Cox", "score test of Cox's model", (COX,)),
    "correlation": Listing("filters.simple:Correlation", "correlation with the outcome"),
    "fold_change": Listing("filters.simple:FoldChange", "log fold change"),
    "wilcoxon": Listing("filters.simple:Wilcoxon", "Wilcoxon's rank-sum or the Kruskal-Wallis statistic"),
    "anova": Listing("filters.baselines:Anova", "ordinary F statistic"),
    "variance": Listing("filters.baselines:Variance", "variance, blind to the labels"),
    "random": Listing("filters.baselines:Random", "random scores"),
    "hub": Listing(
        "filters.baselines:Hub", "mean expression times the root of the network degree, blind to the labels"
    ),
    "multisurf": Listing(
        "filters.multisurf:MultiSURF", "MultiSURF, through skrebate", libraries=("skrebate",)
    ),
}
