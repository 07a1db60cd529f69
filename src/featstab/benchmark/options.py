"""Every option of a run, with its default and its help.

The command line, the Python functions and the reference page are made from these fields. This module loads
no numerical library, so that `featstab --help` is quick.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, field_validator, model_validator

from featstab.support.errors import InputError
from featstab.support.options import Options

#: A larger number of shufflings, repeats or halves is taken for a slip of the finger.
MOST_REPEATS = 1000
Count = Annotated[int, Field(ge=0, le=MOST_REPEATS, strict=True)]
Size = Annotated[int, Field(ge=1, strict=True)]
Text = Annotated[str, Field(min_length=1)]
Items = Annotated[list[Any], Field(min_length=1)]
Grid = Annotated[dict[str, Items], Field(min_length=1)]
#: The headline is the size nearest to this, unless the suite names one.
USUAL_HEADLINE_K = 50

Scheme = Literal[
    "kfold", "bootstrap", "subsample", "halves", "fixed_overlap", "leave_out", "cross_cohort", "pooled"
]

#: Each scheme's parameters, with their defaults.
PARAMETERS: dict[str, dict[str, Any]] = {
    "kfold": {"folds": 10, "repeats": 1},
    "bootstrap": {"repeats": 20},
    "subsample": {"repeats": 20, "fraction": 0.8},
    "halves": {"repeats": 10},
    "fixed_overlap": {"repeats": 10, "fraction": 0.5, "overlap": 0.5},
    "leave_out": {"column": None},
    "cross_cohort": {"column": None},
    "pooled": {"column": None},
}
MOST_SPLITS = 2000
LEAST_JOB_BYTES = 300 * 10**6


def table_of(value: Any, first_key: str) -> Any:
    """Read a table that is written as on the command line, such as "slurm,cores=8". Leave any other value."""
    if not isinstance(value, str):
        return value
    name, *settings = value.split(",")
    pairs = (setting.partition("=") for setting in settings if setting.strip())
    return {first_key: name.strip()} | {key.strip(): text.strip() for key, _, text in pairs}


class Resampling(Options):
    """A suite's `[resampling]` table. A parameter that is left out takes its scheme's default."""

    scheme: Scheme = "kfold"
    folds: int | None = Field(default=None, ge=2, description="Number of folds")
    repeats: int | None = Field(
        default=None, ge=1, description="Rounds of k-fold, resamples, or pairs of sets"
    )
    fraction: float | None = Field(
        default=None, gt=0, lt=1, description="Share of the samples in a training set"
    )
    overlap: float | None = Field(
        default=None, ge=0, le=1, description="Share of a training set in its partner"
    )
    column: str | None = Field(
        default=None, description="The sample table's column whose levels are left out, or are the cohorts"
    )

    @property
    def parameters(self) -> dict[str, Any]:
        """Give the scheme's parameters, with the defaults filled in."""
        return PARAMETERS[self.scheme] | self.model_dump(exclude={"scheme"}, exclude_none=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given, known = self.parameters, PARAMETERS[self.scheme]
        if extra := [name for name in given if name not in known]:
            raise InputError(f"{self.scheme} has no {extra[0]}; it takes {', '.join(known)}")
        if self.scheme == "leave_out" and self.column is None:
            raise InputError("leave_out needs the column whose levels it holds out, as in column=centre")
        if given.get("repeats", 1) * given.get("folds", 1) > MOST_SPLITS:
            raise InputError(f"a design has at most {MOST_SPLITS:,} repeats, or folds times repeats")
        if self.scheme in ("bootstrap", "subsample") and given["repeats"] < 2:
            raise InputError(f"{self.scheme} needs 2 or more repeats to have lists to compare")
        if self.scheme == "fixed_overlap" and given["fraction"] * (2 - given["overlap"]) > 1 + 1e-9:
            raise InputError(
                f"two training sets with overlap {given['overlap']:g} do not fit into the samples; "
                f"lower fraction to {int(100 / (2 - given['overlap'])) / 100:g} or less"
            )
        return self


class SelectorSpec(BaseModel):
    """One selector of a suite. Keys other than these are the selector's own parameters."""

    model_config = ConfigDict(frozen=True, extra="allow")

    name: Any
    label: Text | None = None
    permutations: Count | None = None
    repeats: Count | None = None
    halves: Count | None = None
    grid: Grid | None = None
    tune: Grid | bool = False
    datasets: list[str] | None = None
    shared_seed: bool = False
    rewired: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_reference(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | SelectorSpec) else {"name": value}

    def runs_on(self, dataset: str) -> bool:
        """Tell whether the selector is meant for the dataset of this name."""
        return self.datasets is None or dataset in self.datasets


class PatientOptions(Options):
    """Patient-level analyses of the selectors that explain single samples."""

    size: Size = 140
    importance_sizes: list[Size] = Field(default=[])
    selectors: list[str] | None = None


class Cluster(BaseModel):
    """A suite's `[cluster]` table. Keys other than these, such as `walltime`, are those of dask-jobqueue."""

    model_config = ConfigDict(frozen=True, extra="allow")

    system: Literal["slurm", "pbs", "sge", "lsf", "none"]
    jobs: int = Field(default=4, ge=1, description="Batch jobs at a time")
    cores: int = Field(default=8, ge=1, description="Cores, and so worker processes, in each job")
    memory: ByteSize = Field(default=ByteSize(32 * 10**9), description="Memory of each job")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return table_of(value, "system")

    @field_validator("memory")
    @classmethod
    def _has_a_unit(cls, memory: int) -> int:
        if memory < LEAST_JOB_BYTES:
            raise ValueError("it is too little for a worker; give it a unit, as in 32GB")
        return memory


class SuiteOptions(Options):
    """The keys of a suite, which decide the numbers of a run. `Suite` checks the names among them."""

    datasets: Items
    selectors: Annotated[list[SelectorSpec], Field(min_length=1)] | None = Field(
        default=None,
        description="Selectors, the sets classical and broad, or gene_list:FILE for a list of your own. "
        "By default they follow the outcome.",
    )
    sizes: Items = Field(default=[20, 50, 140, 500], description='The list sizes; "all" is every feature.')
    headline_k: Size | None = Field(
        default=None,
        description="The size that the summary and the verdict are given at. "
        f"Default: the one nearest {USUAL_HEADLINE_K}.",
    )
    resampling: Annotated[Resampling, BeforeValidator(lambda value: table_of(value, "scheme"))] = Field(
        default=Resampling(),
        description=f"The design of the splits: {', '.join(get_args(Scheme))}. "
        f"Default: stratified {PARAMETERS['kfold']['folds']}-fold.",
    )
    halves: Count = Field(
        default=10, description="Pairs of disjoint halves behind the estimate for a new study; 0 is none."
    )
    curve: bool = Field(
        default=False,
        description="Also measure smaller studies and forecast larger ones: how many samples do I need?",
    )
    permutations: Count = Field(
        default=3, description="Shufflings of the outcome, as a control for stability."
    )
    repeats: Count = Field(default=10, description="Whole-data fits of a stochastic selector.")
    consensus_equation: Literal[1, 2, 3] = Field(default=3, description="How those fits are merged.")
    measures: list[str] = Field(
        default=["nogueira", "kuncheva", "jaccard", "overlap"],
        description="Stability measures, which `featstab list` describes.",
    )
    classifier: Items | None = Field(
        default=None,
        description="The models that test the lists on held-out samples. By default one follows the outcome; "
        "for classes: logistic, tuned_logistic, svm, centroid, knn or forest.",
    )
    random_sets: Count = Field(
        default=10, description="Random gene sets of each size, tested beside the lists."
    )
    gene_sets: Text | None = Field(
        default=None,
        description='A GMT file, or "wikipathways", to test and compare the lists at the level of pathways.',
    )
    patients: PatientOptions | None = Field(
        default=None, description='Settings of the patient-level analyses, such as `{"size": 140}`.'
    )
    seed: int = Field(default=0, ge=0, strict=True, description="The seed that all others derive from.")
    name: str = Field(default="featstab", description="The run's name in the report and in MLflow.")
    experiment: Text | None = Field(
        default=None, description="The MLflow experiment. Default: MLFLOW_EXPERIMENT_NAME, or the run's name."
    )
    # It changes no number, so it is left out of the results and their ID.
    cluster: Cluster | None = Field(
        default=None,
        exclude=True,
        description="Run the fits as batch jobs, as in slurm,jobs=4,cores=8,memory=32GB,walltime=04:00:00. "
        'With "none", a suite that names a cluster runs on this machine.',
    )

    @property
    def batch_cluster(self) -> Cluster | None:
        return self.cluster if self.cluster and self.cluster.system != "none" else None


class Outputs(Options):
    """What a run writes besides its tables."""

    out: Annotated[Path, BeforeValidator(os.fspath)] | None = Field(
        default=None, description="The results folder. A run into it again resumes."
    )
    report: bool = Field(default=True, description="Write report.html and the figures into the folder.")
    tracking: bool = Field(default=True, description="Log the results to MLflow.")
    tracking_uri: str | None = Field(
        default=None, description="An MLflow server to log to, besides the folder's own store."
    )


class Resources(Options):
    """Where and how a run executes, none of which changes its numbers."""

    jobs: int | None = Field(
        default=None, description="Worker processes. Default: one per core, as far as memory allows."
    )
    timeout: float | None = Field(
        default=None,
        gt=0,
        le=10**6,
        description="Seconds after which a fit is stopped and counted as failed.",
    )
    scheduler: Any = Field(default=None, description="The address of a Dask scheduler, or a Dask client.")
    progress: bool = Field(default=True, description="Show the progress of the run.")

    @field_validator("jobs")
    @classmethod
    def _at_least_one(cls, jobs: int | None) -> int | None:
        if jobs is not None and jobs < 1 and jobs != -1:
            raise ValueError(f"it should be at least 1, or -1 for all cores, not {jobs}")
        return jobs

    @property
    def asks_for_workers(self) -> bool:
        return any(setting is not None for setting in (self.jobs, self.timeout, self.scheduler))
