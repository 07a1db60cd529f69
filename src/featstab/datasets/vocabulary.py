"""The names by which people mark the rows and columns that are not measurements."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_PUNCTUATION = re.compile(r"[\W_]+")
_PUNCTUATION_IN_LINES = re.compile(r"(?:[^\w\n]|_)+")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
# In a genotype such as Bb, AaBb or Ob/ob, case tells the alleles apart.
_GENOTYPE = re.compile(r"(([a-z])\2|(\w+)/\3)([ ;]?(([a-z])\6|(\w+)/\7))*")


def spelling(text: str) -> str:
    """Reduce a cell so that case and spacing make no difference, nor 1 and 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if _GENOTYPE.fullmatch(text.casefold()):
        return text
    return re.sub(r"^(-?\d+)(\.0*|,0{0,2})$", r"\1", text.casefold())


def plain(name: str) -> str:
    """A name as it is compared: "Sample ID" and "sample.id" are both "sample_id"."""
    name = name.casefold()
    return name if name.isalnum() else _PUNCTUATION.sub("_", name).strip("_")


def words(name: str) -> list[str]:
    """The words of a name, in lower case: "VitalStatus" and "vital.status" have the same."""
    return plain(_HUMP.sub("_", name)).split("_")


class Names:
    """The names whose plain form, or whose words, match a pattern: `"Sample ID" in SAMPLE_ID`."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._match = re.compile(pattern).fullmatch

    def __contains__(self, name: object) -> bool:
        text = str(name)
        if self._match(plain(text)):
            return True
        return not text.isupper() and self._match("_".join(words(text))) is not None

    def among(self, names: Iterable[str]) -> np.ndarray:
        """Mark which of many names are in this set, much faster than asking for each."""
        lines = _HUMP.sub("_", "\n".join(name.replace("\n", " ") for name in names)).casefold()
        forms = _PUNCTUATION_IN_LINES.sub("_", lines).split("\n")
        return np.array([self._match(form.strip("_")) is not None for form in forms])


_ID = "(_?(id|ids|identifier|name|barcode|number|no|nr))?"

SAMPLE_ID = Names(f"samples?{_ID}|geo_accession")
PATIENT = Names(f"(patient|subject|donor|individual|participant){_ID}|case_?(submitter_)?id")
SYMBOL = Names("((gene|hugo|hgnc|mgi)_?)?symbols?|(external_)?gene_?name|identifier")
LENGTH = Names("((gene|exon|effective)_?)?length(_bp)?")
DESCRIPTION = Names("(gene_)?(description|title|annotation|definition|product)")
COUNTER = Names(r"|x|unnamed_0|index|row")
ROW_NUMBER = Names(r"|(x|unnamed_0)(_\d)?|id|row|(s_)?(no|nr)")
IDENTIFIER = Names(
    f"{SAMPLE_ID.pattern}|{PATIENT.pattern}|{SYMBOL.pattern}|id|id_ref|name|barcode"
    f"|(genes?|features?|probes?|probe_?set|transcript|clone|entrez|ensembl|(gene_)?accession)(_?gene)?{_ID}"
)

LABEL = Names("labels?|class|class_?label")
LIKELY_LABEL = Names(
    "classes|group|condition|target|phenotype|diagnosis|subtype|outcome|status|disease_state|response"
)
VALUE = Names("values?|y")

# What describes a feature, and so lies among the samples.
ABOUT_FEATURES = Names(
    f"{IDENTIFIER.pattern}|{COUNTER.pattern}|{LENGTH.pattern}|{DESCRIPTION.pattern}"
    "|chr|chrom|chromosome|seqnames|(gene_)?(start|end|stop|type|biotype)|strand|width|gc(_content)?|locus"
    "|call|total|sum|mean|average|median|sd|base_?mean|log2?_?(fc|fold_?change)|p_?val(ue)?|p_?adj|fdr"
)
# What a table may give for each sample beside another measurement of it.
MEASURE = Names(
    "counts?|reads|normali[sz]ed|[fr]pkm|[ct]pm|lfq|ibaq|intensity|abundance|peptides|signal|detection"
    r"|log\d*|mean|avg|average|median|sum|total|sd|sem|stdev|(log\d*)?(fc|foldchange)|fold|pval(ue)?|padj|fdr"
)
# What describes a sample, and is no gene's name.
CLINICAL = Names(
    f"{SAMPLE_ID.pattern}|{PATIENT.pattern}|{LABEL.pattern}|{LIKELY_LABEL.pattern}|index|unnamed_0(_[12])?"
    r"|(diagnosis_)?age(_[a-z].*)?|sex|gender|race|bmi|weight|height|(tumou?r_)?(stage|grade|size|purity)"
    r"|batch|plate|replicate|treatment|dose|time|event|censored|relapse|death|.+_status|(overall_)?survival"
    r"|days_to_.+|fu(time|stat)|follow_?up.*|.+_(time|event|days|months|years|cm|kg)|cluster|number"
    r"|(label|class|group|case|pair|mouse|animal|array|chip|run)_(id|no|nr|num|number|code|encoded|binary)"
    r"|total|sum|mean|average|lib(rary)?_?size"
)
# The reads that HTSeq and STAR could give to no gene.
TALLY = Names(
    "no_feature|ambiguous|too_low_a_?qual|not_aligned|alignment_not_unique"
    "|n_(unmapped|multimapping|no_?feature|ambiguous)"
)
CONTROL_PROBE = re.compile(r"ERCC-(?=\d{5})|AFFX-|SIRV(?=\d)|(POS|NEG)_(?=[A-H]\b)|(CON|REV)__")

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")
MISSING_VALUES = (
    *("", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "null", "NULL", "None", "?", "-", "."),
    *_SPREADSHEET_ERRORS,
)
MISSING_CODES = (-99, -666, -777, -888, -999, -9999, -99999)
# A qPCR machine writes 999 for a reaction that never rose.
HIGH_MISSING_CODES = (999, 9999, 99999)
_MISSING_LABEL = re.compile(
    r"|na|n[./]a\.?|<na>|nan|null|\?+|\.|'?--+|\[(not .+|unknown|discrepancy|pending)\]|unk(nown)?|missing"
    r"|not[ _](reported|available|applicable|known|recorded|provided|collected|specified|evaluated|assessed"
    r"|determined|done|allowed to collect)|no[ _]data|" + "|".join(map(re.escape, _SPREADSHEET_ERRORS)),
    re.IGNORECASE,
)


def is_missing(text: str) -> bool:
    """Whether a cell of a sample or feature table says nothing. "None" and "-" can be classes."""
    return _MISSING_LABEL.fullmatch(text) is not None


_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def is_counter(cells: list[str]) -> bool:
    """Whether cells count up from 0 or 1, as the numbers of rows do."""
    return any(cells == [str(n) for n in range(start, start + len(cells))] for start in (0, 1))


def are_numbered(features: Iterable[str]) -> bool:
    """Whether names only count the columns, as 0, 1, 2... and V1, V2, V3... do."""
    return is_counter([name.lstrip("VX") for name in features])


def is_number(text: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(text) is not None


_BARCODE = re.compile(r"TCGA[-._](\w\w)[-._]([^\W_]{4})(?:[-._](\d\d)([A-Z]?).*)?", re.IGNORECASE)


class Barcode(NamedTuple):
    """A TCGA barcode's IDs, written with dashes. Each is "" if the barcode ends before it."""

    patient: str
    sample: str
    vial: str

    @property
    def is_tumour(self) -> bool:
        """Whether what is known of the patient's cancer holds for this tissue. Codes from 10 are normal."""
        return not self.sample or int(self.sample[-2:]) < 10


def barcode(name: str) -> Barcode | None:
    """The parts of a TCGA barcode with dashes, dots or underscores, or None for any other name."""
    if (found := _BARCODE.fullmatch(name)) is None:
        return None
    site, person, tissue, vial = (part.upper() for part in found.groups(""))
    patient = f"TCGA-{site}-{person}"
    return Barcode(patient, tissue and f"{patient}-{tissue}", vial and f"{patient}-{tissue}{vial}")
