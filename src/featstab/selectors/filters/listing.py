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
    "multisurf": Listing("filters.relief.multisurf:MultiSURF", "MultiSURF", (URBANOWICZ,)),
    **{
        name.lower(): Listing(
            f"filters.relief.variants:{name}",
            f"{name.replace('star', '*')}, through skrebate",
            (URBANOWICZ,),
            libraries=("skrebate",),
        )
        for name in ("SURF", "SURFstar", "MultiSURFstar")
    },
}
