"""The built-in selectors of this folder."""

from featstab.selectors.listing import Listing, Paper

BACH = Paper(
    "Bach et al. 2015",
    "Bach S et al. (2015). On pixel-wise explanations for non-linear classifier decisions by layer-wise "
    "relevance propagation. PLoS ONE 10(7): e0130140.",
)
CHEREDA = Paper(
    "Chereda et al. 2021",
    "Chereda H et al. (2021). Explaining decisions of graph convolutional neural networks: patient-specific"
    " molecular subnetworks responsible for metastasis prediction in breast cancer. Genome Medicine 13: 42.",
)
DEFFERRARD = Paper(
    "Defferrard et al. 2016",
    "Defferrard M, Bresson X, Vandergheynst P (2016). Convolutional neural networks on graphs with fast "
    "localized spectral filtering. arXiv:1606.09375.",
)
LUNDBERG = Paper(
    "Lundberg and Lee 2017",
    "Lundberg S, Lee S-I (2017). A unified approach to interpreting model predictions. arXiv:1705.07874.",
)

BUILT_IN = {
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
}
