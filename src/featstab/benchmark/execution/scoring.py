"""What a worker does to test gene lists: train a fixed model on one side of a split, predict the other."""

import pickle
import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np

from featstab.benchmark.execution.task import Payload, Reply
from featstab.benchmark.storage.entry import Entry
from featstab.datasets.preprocessing.split import Preprocessing, filled, find_gaps
from featstab.stats.covariates import Adjustment, Coding
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.models import standardise
from featstab.stats.prediction.transfer import recentred, spread_ratio

#: The code between a dataset and a held-out prediction.
SCORING_CODE = (
    "benchmark/execution/scoring.py",
    "benchmark/storage/entry.py",
    "datasets/preprocessing/split.py",
    "stats/background.py",
    "stats/covariates.py",
    "stats/prediction/*.py",
)
#: Fewer samples cannot tell their batch's mean.
FEWEST_IN_A_NEW_BATCH = 5


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a model may use: these features, as ascending 64-bit numbers, and perhaps the covariates."""

    features: np.ndarray
    covariates: bool = False


@dataclass(frozen=True, eq=False)
class ScoringTask:
    """Train a pickled model on one split with several inputs. Those of one store key are kept together."""

    model: bytes
    inputs: dict[str, list[Inputs]]
    train: np.ndarray
    test: np.ndarray
    outcome: Outcome
    isolated: bool

    def run(self, payload: Payload) -> Reply:
        wanted = np.zeros(payload.X.shape[1], dtype=bool)
        for inputs in (each for group in self.inputs.values() for each in group):
            wanted[inputs.features] = True
        new_batches = self._tests_new_batches(payload)
        train, test = self._values(payload, np.flatnonzero(wanted), new_batches)
        # Features by samples, so that a list is gathered in whole rows.
        train, test = (np.ascontiguousarray(standardise(X, train).T) for X in (train, test))
        model, outcome, place = pickle.loads(self.model), self.outcome.take(self.train), wanted.cumsum() - 1

        @cache
        def predict(features: bytes, covariates: bool) -> np.ndarray:
            rows = place[np.frombuffer(features, dtype=np.int64)]
            ours, theirs = train[rows].T, test[rows].T
            known = self._covariates(payload, len(rows)) if covariates else (ours[:, :0], theirs[:, :0])
            predictor = model(np.hstack([ours, known[0]]) if covariates else ours, outcome)
            if payload.two_cohorts or new_batches:
                theirs = recentred(theirs - theirs.mean(axis=0), known[1], ours, outcome, predictor)
            scores = predictor(inputs := np.hstack([theirs, known[1]]))
            return scores if outcome.classes else np.hstack([scores, scores - predictor(0 * inputs[:1])])

        reply = Reply()
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for key, group in self.inputs.items():
                scores = np.stack([predict(each.features.tobytes(), each.covariates) for each in group])
                reply.entries[key] = Entry({"scores": scores}).to_bytes()
        return reply

    def _tests_new_batches(self, payload: Payload) -> bool:
        """Whether whole batches are held out, which are then brought to scale as another cohort is."""
        if payload.batch is None or len(self.test) < FEWEST_IN_A_NEW_BATCH:
            return False
        batch = payload.adjusted_for[payload.batch].to_numpy()
        return set(batch[self.test]).isdisjoint(batch[self.train])

    def _values(self, payload: Payload, used: np.ndarray, new_batches: bool) -> tuple[np.ndarray, np.ndarray]:
        """Both sides, complete and without their batch effects.

        The batches' means go whole, with any share of the outcome in them. An adjustment that protected the
        outcome would let a test sample's batch vouch for its class.
        """
        if payload.two_cohorts:
            train, test = filled(payload.X[self.train]), filled(payload.X[self.test])
            train, test = train[:, used], test[:, used] / spread_ratio(test, train)
        else:
            train, test = payload.X[np.ix_(self.train, used)], payload.X[np.ix_(self.test, used)]
            learned = Preprocessing.learn(train, find_gaps(np.vstack([train, test])))
            train, test = learned.fill(train), learned.fill(test)
        if payload.batch is None:
            return train, test
        ours, theirs = (payload.adjusted_for[[payload.batch]].iloc[rows] for rows in (self.train, self.test))
        adjustment = Adjustment.learn(train, ours)
        train = adjustment.apply(train, ours)
        if not (payload.two_cohorts or new_batches):
            return train, adjustment.apply(test, theirs)
        test = Adjustment.learn(test, theirs).apply(test, theirs)
        return train, test if payload.two_cohorts else test - test.mean(axis=0) + train.mean(axis=0)

    def _covariates(self, payload: Payload, genes: int) -> tuple[np.ndarray, np.ndarray]:
        """Both sides' covariates, each scaled to weigh as much in a penalised model as all the genes."""
        table = payload.adjusted_for.drop(columns=[payload.batch] if payload.batch else [])
        coding = Coding.learn(table.iloc[self.train])
        train, test = (coding.matrix(table.iloc[rows]) for rows in (self.train, self.test))
        weight = np.sqrt(max(genes, 1))
        return weight * standardise(train, train), weight * standardise(test, train)
