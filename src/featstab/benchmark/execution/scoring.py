"""What a worker does to test gene lists: train a fixed model on one side of a split, predict the other."""

import pickle
import warnings
from dataclasses import dataclass

import numpy as np

from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.storage.store import Entry
from featstab.covariates import Adjustment, Coding
from featstab.datasets.preprocessing.split import Preprocessing, filled, find_gaps
from featstab.outcome import Outcome
from featstab.prediction.models import standardise
from featstab.prediction.transfer import recentred, to_quantiles

#: The code between a dataset and a held-out prediction.
SCORING_CODE = (
    "benchmark/execution/scoring.py",
    "datasets/preprocessing/split.py",
    "covariates.py",
    "prediction/*.py",
)


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a model may use: these features, and perhaps the covariates."""

    features: np.ndarray
    covariates: bool = False


@dataclass(frozen=True, eq=False)
class ScoringTask:
    """Train a pickled model on one split with each of several inputs, given by store key."""

    model: bytes
    inputs: dict[str, Inputs]
    train: np.ndarray
    test: np.ndarray
    outcome: Outcome
    isolated: bool

    def run(self, payload: Payload) -> Reply:
        used = np.unique(np.concatenate([inputs.features for inputs in self.inputs.values()]))
        train, test = self._values(payload, used)
        train, test = standardise(train, train), standardise(test, train)
        model, outcome, reply = pickle.loads(self.model), self.outcome.take(self.train), Reply()
        for key, inputs in self.inputs.items():
            columns = np.searchsorted(used, inputs.features)
            known = (
                self._covariates(payload, len(columns)) if inputs.covariates else (train[:, :0], test[:, :0])
            )
            genes, own = test[:, columns], np.hstack([train[:, columns], known[0]])
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                predictor = model(own, outcome)
                if payload.two_cohorts:
                    genes = recentred(genes, known[1], train[:, columns], outcome, predictor)
                scores = predictor(np.hstack([genes, known[1]]))
            reply.entries[key] = Entry({"scores": scores}).to_bytes()
        return reply

    def _values(self, payload: Payload, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both sides, complete and without their batch effects.

        The batches' means go whole, with any share of the outcome in them. An adjustment that protected the
        outcome would let a test sample's batch vouch for its class.
        """
        if payload.two_cohorts:
            train, test = filled(payload.X[self.train]), filled(payload.X[self.test])
            train, test = train[:, used], to_quantiles(test, train)[:, used]
        else:
            train, test = payload.X[np.ix_(self.train, used)], payload.X[np.ix_(self.test, used)]
            learned = Preprocessing.learn(train, find_gaps(np.vstack([train, test])))
            train, test = learned.fill(train), learned.fill(test)
        if payload.batch is None:
            return train, test
        ours, theirs = (payload.adjusted_for[[payload.batch]].iloc[rows] for rows in (self.train, self.test))
        adjustment = Adjustment.learn(train, ours)
        for_test = Adjustment.learn(test, theirs) if payload.two_cohorts else adjustment
        return adjustment.apply(train, ours), for_test.apply(test, theirs)

    def _covariates(self, payload: Payload, genes: int) -> tuple[np.ndarray, np.ndarray]:
        """Both sides' covariates, each scaled to weigh as much in a penalised model as all the genes."""
        table = payload.adjusted_for.drop(columns=[payload.batch] if payload.batch else [])
        coding = Coding.learn(table.iloc[self.train])
        train, test = (coding.matrix(table.iloc[rows]) for rows in (self.train, self.test))
        weight = np.sqrt(max(genes, 1))
        return weight * standardise(train, train), weight * standardise(test, train)
