"""One fit to be made, described as data: its purpose, its samples and its seeds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.decoy import Decoy
from featstab.benchmark.planning.methods import Method
from featstab.benchmark.planning.split_spec import SplitSpec
from featstab.benchmark.resampling.design import Split
from featstab.support.keys import derive_seed

Purpose = Literal["resample", "shuffling", "half", "cohort", "decoy", "whole"]


@dataclass(frozen=True, eq=False)
class Job:
    """One selector on one training set.

    Attributes:
        shuffling: The number of the shuffled outcome, from 1; or 0 for the real one.
        repeat: The number of a whole-data fit, from 1; or 0 for any other fit.
        generation: Changes whenever a plug-in is found to behave otherwise than its stored fits.
    """

    data: DatasetPlan
    method: Method
    purpose: Purpose
    split: Split
    generation: str = ""
    shuffling: int = 0
    repeat: int = 0
    decoy: Decoy | None = None

    @cached_property
    def split_spec(self) -> SplitSpec:
        """Describe the samples and the outcome that the selector gets."""
        outcome, order = self.data.outcome, None
        if self.shuffling:
            shuffling = self.data.shuffling(self.shuffling)
            if shuffling.of_residuals:
                order = shuffling.source
            else:
                outcome = outcome.take(shuffling.source)
        return SplitSpec(self.split.train, self.split.test, outcome, self.data.groups, order, self.decoy)

    @cached_property
    def seed(self) -> int:
        shared = self.method.spec.shared_seed and not self.repeat
        place = () if shared else (self.split.name, self.shuffling, self.repeat)
        return derive_seed("fit", self.data.seed, self.method.seed_key, *place)

    @cached_property
    def tie_seed(self) -> int:
        """Seed the tie-breaks alike under all shufflings, so that a blind selector has an excess of 0."""
        return derive_seed("ties", self.data.seed, self.method.label, self.split.name, self.repeat)

    @property
    def rewiring_seed(self) -> int | None:
        return derive_seed("rewiring", self.data.seed) if self.method.spec.rewired else None

    @property
    def predicts(self) -> bool:
        """Whether the selector's own model is asked for the samples' classes."""
        method, n_classes = self.method, len(self.data.outcome.classes)
        if not n_classes or self.data.cohorts is not None or self.purpose in ("half", "decoy"):
            return False
        # A binary plug-in that ran one class against the rest holds only the last class's model.
        partial = method.selector.binary_only and n_classes > 2 and method.is_plugin
        return bool(method.can.model and not partial)

    @property
    def explains(self) -> bool:
        """Whether each held-out sample's relevances are kept."""
        return self.method.explains_patients and self.purpose == "resample" and self.data.cohorts is None

    @property
    def keeps_model(self) -> bool:
        """Whether the trained model is kept, for permutation importance."""
        return self.explains and self.method.keeps_model

    @property
    def depth(self) -> int:
        """How far down its ranking is read."""
        return self.data.n_features if self.purpose == "whole" else self.data.depth

    @property
    def cost(self) -> float:
        """Rough CPU seconds. Where samples outnumber features, their pairs or deep trees take the time."""
        samples, selector, classes = len(self.split.train), self.method.selector, self.data.outcome.classes
        rounds = len(classes) if selector.binary_only and len(classes) > 2 else 1
        return rounds * selector.cost * samples * max(self.data.n_features, samples) / 1e6
