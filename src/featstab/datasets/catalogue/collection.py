"""The standard collection: fifteen public cohorts that papers on feature selection use."""

import re
from dataclasses import dataclass

from featstab.support.errors import unknown

STANDARD = "standard"


@dataclass(frozen=True)
class Source:
    """A repository that holds cohorts. The address is pinned to the commit that the checksums belong to."""

    credit: str
    address: str


@dataclass(frozen=True)
class Cohort:
    """One file of the collection, with the study that it comes from.

    `groups` gives each sample's subject, in the file's order, where the file itself does not say.
    """

    file: str
    study: str
    subject: str
    source: Source
    sha256: str
    groups: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return self.file.rpartition(".")[0]


DATAMICROARRAY = Source(
    "John Ramey's datamicroarray (github.com/ramhiser/datamicroarray)",
    "https://raw.githubusercontent.com/ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data",
)
SCIKIT_FEATURE = Source(
    "scikit-feature by Li et al. (github.com/jundongl/scikit-feature)",
    "https://raw.githubusercontent.com/jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792"
    "/skfeature/data",
)

# Each tumour was measured frozen and preserved in RNAlater, in neighbouring rows. The rows of tumours 1 and
# 48 resemble each other's instead of their own partner, as do those of 32 and 34, so these stay together.
_CHOWDARY_TUMOURS = tuple(f"tumour {({48: 1, 34: 32}).get(n, n)}" for n in range(1, 53) for _ in range(2))

_COHORTS = (
    Cohort(
        "alon.RData",
        "Alon et al. 1999",
        "colon tumour or normal tissue",
        DATAMICROARRAY,
        "76ea2ffa6226e29237bbe3f41a68ec42ca9ec3bbdbf3f19613cd254fd5fcc1c7",
    ),
    Cohort(
        "chowdary.RData",
        "Chowdary et al. 2006",
        "breast or colon tumour",
        DATAMICROARRAY,
        "2613b06506074469d1aec9e8fbe313fa65aa75ba6720ad925c5edbc2f690d983",
        _CHOWDARY_TUMOURS,
    ),
    Cohort(
        "christensen.RData",
        "Christensen et al. 2009",
        "tissues, by methylation",
        DATAMICROARRAY,
        "9cdb95961f9529014db156af5cba41c8da0d25e93318ceca69ae696caaacb532",
    ),
    Cohort(
        "golub.RData",
        "Golub et al. 1999",
        "leukaemia",
        DATAMICROARRAY,
        "594f5507597fb2352d210c803a88a218fbf6d1f2705372029e5738815216747b",
    ),
    Cohort(
        "khan.RData",
        "Khan et al. 2001",
        "small round blue cell tumours",
        DATAMICROARRAY,
        "06ecda9812126eb72e1a254b07b90aa8eea4cef9639d8511082c1e15bfdee802",
    ),
    Cohort(
        "nakayama.RData",
        "Nakayama et al. 2007",
        "sarcoma",
        DATAMICROARRAY,
        "f2fc92aeb9c1d31d73096299f95f5ceba4a99598eb04cc5b46d0fad2d4a7477b",
    ),
    Cohort(
        "pomeroy.RData",
        "Pomeroy et al. 2002",
        "outcome of brain tumours",
        DATAMICROARRAY,
        "858568f28dcf4453db9036c35eb186ac1ab1f7a1afa4452996ccdda551d3939f",
    ),
    Cohort(
        "shipp.RData",
        "Shipp et al. 2002",
        "lymphoma",
        DATAMICROARRAY,
        "2f7b5fcb6dd874a67f7b463a5fc17d7e6b2ba69bd30277f8ec953b6b0b681e65",
    ),
    Cohort(
        "singh.RData",
        "Singh et al. 2002",
        "prostate tumour or normal tissue",
        DATAMICROARRAY,
        "5197cdae41c6e25b9a59cfda23fd9434c25b7406ed1942c5ca074e140e5c2cff",
    ),
    Cohort(
        "sorlie.RData",
        "Sorlie et al. 2001",
        "breast cancer subtypes",
        DATAMICROARRAY,
        "bdba4227e67866862c6055528e9520fd7d082e07abf1f97215f3227d80c93ef4",
    ),
    Cohort(
        "su.RData",
        "Su et al. 2002",
        "tissues",
        DATAMICROARRAY,
        "b265bcdc8019e6216d3f9e700650b8fccc4a71c50b8e0bbf9aae55d9bc7cdcb7",
    ),
    Cohort(
        "subramanian.RData",
        "Subramanian et al. 2005",
        "p53 status",
        DATAMICROARRAY,
        "82f551738e3e3dbf6d92d1b757dc2fdfd00fcbd29362f35354d12c42ee5dc2bd",
    ),
    Cohort(
        "west.RData",
        "West et al. 2001",
        "breast cancer",
        DATAMICROARRAY,
        "2fad08fcf9f481f03235f33146046193f3e7eaf08887badc4b28542890d3e3bd",
    ),
    Cohort(
        "GLIOMA.mat",
        "scikit-feature's GLIOMA",
        "glioma",
        SCIKIT_FEATURE,
        "c31cd32edd770c7a102729839e670e588bc959a591e0eae5a0676c9ca11d4c4f",
    ),
    Cohort(
        "TOX-171.mat",
        "scikit-feature's TOX-171",
        "toxicology",
        SCIKIT_FEATURE,
        "f52f57e61775b7830c84750456d7fadfd220d1cc8eed26419c3390eb9216cc84",
    ),
)
COLLECTION = {member.name: member for member in _COHORTS}


def expand(reference: str) -> list[str]:
    """The fifteen references that "standard" stands for. Any other stands for itself."""
    return [f"{STANDARD}:{name}" for name in COLLECTION] if reference == STANDARD else [reference]


def cohort(reference: str) -> Cohort | None:
    """The cohort of a reference such as "standard:alon", whatever its case. None for any other reference."""
    prefix, colon, name = reference.partition(":")
    if not colon or prefix.lower() != STANDARD:
        return None
    for member in _COHORTS:
        if re.sub("[-_]", "", name.lower()) == member.name.lower().replace("-", ""):
            return member
    raise unknown("cohort of the standard collection", name, COLLECTION)
