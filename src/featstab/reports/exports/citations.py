"""The papers behind the measures, the designs and the named data. A selector's own come with its record."""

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
    # The studies behind the standard cohorts and the bundled gene sets.
    "Alon et al. 1999": "Alon U et al. (1999). Broad patterns of gene expression revealed by clustering "
    "analysis of tumor and normal colon tissues probed by oligonucleotide arrays. PNAS 96(12): 6745-6750.",
    "Chowdary et al. 2006": "Chowdary D et al. (2006). Prognostic gene expression signatures can be "
    "measured in tissues collected in RNAlater preservative. Journal of Molecular Diagnostics 8: 31-39.",
    "Christensen et al. 2009": "Christensen BC et al. (2009). Aging and environmental exposures alter "
    "tissue-specific DNA methylation dependent upon CpG island context. PLoS Genetics 5(8): e1000602.",
    "Golub et al. 1999": "Golub TR et al. (1999). Molecular classification of cancer: class discovery and "
    "class prediction by gene expression monitoring. Science 286: 531-537.",
    "Khan et al. 2001": "Khan J et al. (2001). Classification and diagnostic prediction of cancers using "
    "gene expression profiling and artificial neural networks. Nature Medicine 7: 673-679.",
    "Martens et al. 2021": "Martens M et al. (2021). WikiPathways: connecting communities. Nucleic Acids "
    "Research 49(D1): D613-D621.",
    "Nakayama et al. 2007": "Nakayama R et al. (2007). Gene expression analysis of soft tissue sarcomas: "
    "characterization and reclassification of malignant fibrous histiocytoma. Modern Pathology 20(7): "
    "749-759.",
    "Pomeroy et al. 2002": "Pomeroy SL et al. (2002). Prediction of central nervous system embryonal tumour "
    "outcome based on gene expression. Nature 415: 436-442.",
    "Shipp et al. 2002": "Shipp MA et al. (2002). Diffuse large B-cell lymphoma outcome prediction by "
    "gene-expression profiling and supervised machine learning. Nature Medicine 8(1): 68-74.",
    "Singh et al. 2002": "Singh D et al. (2002). Gene expression correlates of clinical prostate cancer "
    "behavior. Cancer Cell 1(2): 203-209.",
    "Sorlie et al. 2001": "Sorlie T et al. (2001). Gene expression patterns of breast carcinomas "
    "distinguish tumor subclasses with clinical implications. PNAS 98(19): 10869-10874.",
    "Su et al. 2002": "Su AI et al. (2002). Large-scale analysis of the human and mouse transcriptomes. "
    "PNAS 99(7): 4465-4470.",
    "Subramanian et al. 2005": "Subramanian A et al. (2005). Gene set enrichment analysis: a "
    "knowledge-based approach for interpreting genome-wide expression profiles. PNAS 102(43): 15545-15550.",
    "West et al. 2001": "West M et al. (2001). Predicting the clinical status of human breast cancer by "
    "using gene expression profiles. PNAS 98(20): 11462-11467.",
}
