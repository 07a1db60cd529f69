"""The papers behind the measures and designs. A selector's own come with its record."""

REFERENCES = {
    "Harrell et al. 1982": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield "
    "of medical tests. JAMA 247(18): 2543-2546.",
    "Kuncheva 2007": "Kuncheva LI (2007). A stability index for feature selection. Proceedings of the 25th "
    "IASTED International Multi-Conference on Artificial Intelligence and Applications, 390-395.",
    "Mungloo-Dilmohamud et al. 2019": "Mungloo-Dilmohamud Z, Jaufferally-Fakim Y, Peña-Reyes C (2019). "
    "Exploring the stability of feature selection methods across a palette of gene expression datasets. "
    "ICBBE '19. doi:10.1145/3375923.3375938.",
    "Nogueira et al. 2018": "Nogueira S, Sechidis K, Brown G (2018). On the stability of feature selection "
    "algorithms. Journal of Machine Learning Research 18(174): 1-54.",
    "Tibshirani and Efron 2002": "Tibshirani RJ, Efron B (2002). Pre-validation and inference in "
    "microarrays. Statistical Applications in Genetics and Molecular Biology 1: Article 1.",
}
