"""Patient-level analyses and the controls, on a selector whose model and explanations are known."""

import io
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import featstab
from featstab.benchmark.execution.importance import permute
from featstab.benchmark.execution.lists import top_genes
from featstab.benchmark.planning.plan import make_plan
from featstab.benchmark.suite import Suite


class Centroids(featstab.Selector):
    """Predicts from the first six genes alone, and says so."""

    @property
    def places(self):
        return np.array([int(name[1:]) for name in self.features_])

    def six(self, X):
        return X[:, np.argsort(self.places)[:6]]

    def score_features(self, X, y):
        self.centres_ = np.stack([self.six(X[y == c]).mean(axis=0) for c in (0, 1)])
        return self.explain(X, y).mean(axis=0)

    def explain(self, X, y):
        return np.tile(6.0 - self.places, (len(X), 1))

    def predict(self, X):
        return ((self.six(X)[:, None] - self.centres_) ** 2).sum(axis=2).argmin(axis=1)

    def model_state(self):
        return {"centres": self.centres_}

    def restore(self, state):
        self.centres_ = state["centres"]
        return self


class Guess(featstab.Selector):
    def score_features(self, X, y):
        return X.mean(axis=0)

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


@pytest.fixture(scope="module")
def data(planted):
    X, y = planted(samples=200, features=300, genes=6)
    frame = pd.DataFrame(X, [f"s{i}" for i in range(200)], [f"g{i}" for i in range(300)])
    # Among the six genes: a path 0-1-2, a pair 3-4, and 5 alone. The other edges leave them.
    a, b = np.array([(0, 1), (1, 2), (3, 4), (2, 9), (5, 9)]).T
    network = sparse.csr_array((np.ones(10), (np.r_[a, b], np.r_[b, a])), shape=(300, 300))
    return featstab.Dataset("d", frame, pd.Series(y.astype(str), frame.index), network=network)


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("patients")
    options = {
        "permutations": 0,
        "repeats": 1,
        "random_sets": 0,
        "halves": 0,
        "report": False,
        "tracking": False,
    }
    patients = {"size": 10, "importance_sizes": [10]}
    return featstab.run(
        data, [Centroids, Guess], sizes=[6], patients=patients, out=out, jobs=1, **options
    ), out


def test_each_patient_has_one_subnetwork_of_positive_genes_with_its_components(run):
    results, out = run
    genes = results.subnetworks.groupby("sample")["feature"].agg(tuple)
    assert len(genes) == 200 and set(genes) == {("g0", "g1", "g2", "g3", "g4", "g5")}
    assert results.components["components"].tolist() == [3] * 200
    assert len(results.edges) == 3
    with zipfile.ZipFile(next(out.glob("subnetworks/*/*.zip"))) as archive:
        graph = ElementTree.parse(io.BytesIO(archive.read(archive.namelist()[0])))
    assert (len(graph.findall(".//{*}node")), len(graph.findall(".//{*}edge"))) == (6, 3)


def test_permuting_the_genes_that_a_model_uses_brings_it_to_chance(run):
    rows = run[0].importance.query("metric == 'accuracy'").set_index("condition")
    assert set(rows["genes"]) == {6}
    assert rows["value"]["intact"] == run[0].models.query("metric == 'accuracy'")["value"].iloc[0]
    assert rows["value"]["random"] > 0.95
    assert rows["value"]["selected"] == pytest.approx(0.5, abs=0.12)


def test_a_model_that_only_guesses_is_flagged(run):
    assert run[0].models.groupby("selector")["learned"].all().to_dict() == {"Centroids": True, "Guess": False}


def test_bias_is_the_rank_correlation_of_being_chosen(run, data):
    chosen = pd.Series(np.arange(300) < 6, dtype=float)
    rows = run[0].bias.query("selector == 'Centroids'").set_index("kind")[["expression", "degree"]]
    row = rows.loc["resamples"]
    assert row.equals(rows.loc["patients"])
    assert row["degree"] == pytest.approx(chosen.corr(pd.Series(data.network.sum(axis=1)), method="spearman"))
    assert row["expression"] == pytest.approx(
        chosen.corr(pd.Series(data.X.mean().to_numpy()), method="spearman")
    )


def test_a_patients_list_leaves_out_ties_at_the_cut():
    assert top_genes(np.array([1.0, 5, 1, 3, np.nan]), 3).tolist() == [1, 3]


def test_columns_are_permuted_independently():
    X = np.arange(50.0)[:, None].repeat(3, axis=1)
    shuffled = permute(X, np.array([0, 1]), np.random.default_rng(0))
    assert (np.sort(shuffled, axis=0) == X).all() and (shuffled[:, 2] == X[:, 2]).all()
    assert (shuffled[:, 0] != shuffled[:, 1]).any()


def test_seeds_differ_between_folds_unless_shared_and_one_model_has_one_seed(data):
    shared = {"name": "glrp", "label": "shared", "shared_seed": True}
    suite = Suite.build({"datasets": [data], "selectors": ["glrp", "gcnn_shap", "mlp_lrp", shared]})
    pytest.importorskip("torch")
    glrp, shap, mlp, one = ([job.seed for job in run.resamples] for run in make_plan(suite).runs)
    assert glrp == shap and len({*glrp, *mlp}) == 20 and len(set(one)) == 1


def test_neural_selectors_run_with_their_controls_and_the_papers_protocol():
    pytest.importorskip("torch")
    data = featstab.simulate(48, 80, effect=3)
    small = {"name": "glrp", "size": "small"}
    selectors = [
        small,
        small | {"name": "gcnn_shap", "explain_on": "test"},
        small | {"label": "untrained", "epochs": 0},
        small | {"label": "rewired", "rewired": True},
    ]
    options = {"sizes": [20], "resampling": {"folds": 3}, "permutations": 0, "repeats": 0, "jobs": 1}
    patients = {"size": 10, "importance_sizes": [10], "selectors": ["gcnn_shap"]}
    datasets = [data, replace(data, name="coexpressed", network="coexpression")]
    results = featstab.run(datasets, selectors, patients=patients, **options)
    assert not results.failed and results.signatures.empty
    assert set(results.performance["selector"]) == {"glrp", "untrained", "rewired"}
    learned = results.models.groupby("selector")["learned"].all()
    assert learned[["glrp", "gcnn_shap"]].all() and not learned["untrained"]
    intact = results.importance.query("condition == 'intact' and metric == 'accuracy'")["value"]
    assert (
        intact.tolist()
        == results.models.query("selector == 'glrp' and metric == 'accuracy'")["value"].tolist()
    )
    bias = results.bias.query("dataset == 'simulated'").set_index("selector")["degree"]
    assert bias["glrp"] != bias["rewired"]
