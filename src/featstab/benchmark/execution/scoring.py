"""What a worker does to test gene lists: train a fixed model on one side of a split, predict the other."""

import pickle
import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np

from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.storage.entry import Entry
from featstab.datasets.preprocessing.split import Preprocessing, filled, find_gaps
from featstab.stats.background import group_means
from featstab.stats.covariates import Coding
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.batches import WithinBatches, real_shares
from featstab.stats.prediction.models import standardise
from featstab.stats.prediction.transfer import adapt_cohort, on_training_scale

#: The code between a dataset and a held-out prediction.
SCORING_CODE = (
    "benchmark/execution/scoring.py",
    "benchmark/storage/entry.py",
    "datasets/preprocessing/split.py",
    "stats/background.py",
    "stats/blocks.py",
    "stats/cholesky.py",
    "stats/covariates.py",
    "stats/risk_sets.py",
    "stats/prediction/*.py",
    "stats/svm/*.py",
    "stats/trees/*.py",
)
#: Fewer samples cannot tell their batch's offset from their mix of classes.
FEWEST_IN_A_NEW_BATCH = 5


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a model may use: these features, as ascending 64-bit numbers, and perhaps the covariates."""

    features: np.ndarray
    covariates: bool = False


@dataclass(frozen=True, eq=False)
class ScoringTask:
    """Train a pickled model on one split with several inputs. Those of one store key are kept together.

    `batches` has a code for every sample of the dataset. A `locked` model calls a sample's class from its own
    values alone, as a panel must, without a correction for its batch.
    """

    model: bytes
    inputs: dict[str, list[Inputs]]
    train: np.ndarray
    test: np.ndarray
    outcome: Outcome
    batches: np.ndarray
    locked: bool
    isolated: bool

    def run(self, payload: Payload) -> Reply:
        wanted = np.zeros(payload.X.shape[1], dtype=bool)
        for inputs in (each for group in self.inputs.values() for each in group):
            wanted[inputs.features] = True
        train, test = self._values(payload, np.flatnonzero(wanted))
        within = WithinBatches.learn(train, self.outcome.take(self.train), self.batches[self.train])
        train, outcome, new_batches = within.X, within.outcome, []
        if self.locked and outcome.classes:
            train = within.in_any_batch()
        else:
            real = np.ones(train.shape[1])
            if within.from_mix.any():
                genes = filled(payload.X[self.train])
                real[: wanted.sum()] = real_shares(genes, outcome, self.batches[self.train])[wanted]
            test = within.corrected(test, self.batches[self.test], real)
            new_batches = self._new_batches(payload.two_cohorts)
        # Features by samples, so that a list is gathered in whole rows.
        values = np.ascontiguousarray(standardise(np.vstack([train, test]), train).T)
        model, place = pickle.loads(self.model), wanted.cumsum() - 1
        coded_covariates, n_train = values[wanted.sum() :], len(train)

        @cache
        def predict(features: bytes, covariates: bool) -> np.ndarray:
            rows = place[np.frombuffer(features, dtype=np.int64)]
            X = values.take(rows, axis=0).T
            if covariates:
                # Each covariate weighs as much in a penalised model as all the genes.
                X = np.hstack([X, np.sqrt(max(len(rows), 1)) * coded_covariates.T])
            ours, theirs, genes = X[:n_train], X[n_train:], slice(len(rows))
            for batch in new_batches:
                class_means = group_means(ours[:, genes], outcome.values)
                theirs[batch, genes] = adapt_cohort(theirs[batch, genes], class_means).values
            predictor = model(ours, outcome)
            scores = predictor(theirs)
            return scores if outcome.classes else np.hstack([scores, scores - predictor(0 * theirs[:1])])

        reply = Reply()
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for key, group in self.inputs.items():
                scores = np.stack([predict(each.features.tobytes(), each.covariates) for each in group])
                reply.entries[key] = Entry({"scores": scores}).to_bytes()
        return reply

    def _new_batches(self, other_cohort: bool) -> list[np.ndarray]:
        """Mask each test batch whose mix of classes training does not tell, and so has to be estimated.

        The small batches of another cohort are taken together.
        """
        if not self.outcome.classes:
            return []
        codes = self.batches[self.test]
        large = np.bincount(codes)[codes] >= FEWEST_IN_A_NEW_BATCH
        masks = [codes == code for code in np.setdiff1d(codes[large], self.batches[self.train])]
        return [*masks, ~large] if other_cohort and not large.all() else masks

    def _values(self, payload: Payload, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give both sides' used features without gaps, followed by any covariates as numbers."""
        if payload.two_cohorts:
            train, test = filled(payload.X[self.train]), filled(payload.X[self.test])
            test = on_training_scale(test[:, used], test, train.mean(axis=0), train.std(axis=0))
            train = train[:, used]
        else:
            train, test = payload.X[np.ix_(self.train, used)], payload.X[np.ix_(self.test, used)]
            learned = Preprocessing.learn(train, np.union1d(find_gaps(train), find_gaps(test)))
            train, test = learned.fill(train), learned.fill(test)
        if payload.adjusted_for is None:
            return train, test
        table = payload.adjusted_for.drop(columns=[payload.batch] if payload.batch else [])
        coded = Coding.learn(table.iloc[self.train]).matrix(table)
        return np.hstack([train, coded[self.train]]), np.hstack([test, coded[self.test]])
