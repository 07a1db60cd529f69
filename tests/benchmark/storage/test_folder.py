"""Nothing in a results folder is lost in silence, and nothing damaged opens."""

import os
import shutil
from dataclasses import replace
from itertools import count

import pytest

import featstab
from featstab import InputError
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables.files import load_tables, restore_tables, save_tables

pytestmark = pytest.mark.filterwarnings("ignore:.* have been moved to")

QUICK = {"sizes": [5], "resampling": {"folds": 3}, "permutations": 1, "random_sets": 2, "jobs": 1}
QUICK |= {"report": False, "tracking": False}


@pytest.fixture(scope="module")
def data():
    return featstab.simulate(24, 50)


@pytest.fixture(scope="module")
def first(tmp_path_factory, data):
    out = tmp_path_factory.mktemp("first")
    return out, featstab.run(data, "anova", out=out, **QUICK)


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first[0], tmp_path / "my results")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("stability.csv", lambda text: b"".join(text.splitlines(True)[:-1])),
        ("performance.csv", lambda text: text.replace(b",0.", b",1.", 1)),
        ("manifest.json", lambda text: text.replace(b'"headline_k": 5', b'"headline_k": 6')),
        ("manifest.json", lambda text: text[:100]),
        ("signatures.csv", None),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_restored(first, out, name, damage, assert_same_tables):
    file = out / name
    file.write_bytes(edited := damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(InputError, match=f"{name} .*featstab report '{out}'"):
        load_tables(out)
    with Folder(out).locked() as folder:
        assert_same_tables(restore_tables(folder), first[1])
    assert file.read_bytes() == (first[0] / name).read_bytes()
    kept = {file.name: file.read_bytes() for file in out.glob(f"earlier/*/{name}")}
    assert kept == ({name: edited} if damage else {}) and len(folder.notices) == len(kept)


def test_without_the_store_the_advice_is_to_run_again(first, out, data, assert_same_tables):
    shutil.rmtree(out / "featstab-store")
    (out / "stability.csv").write_text("dataset\n")
    with Folder(out).locked() as folder, pytest.raises(InputError, match="repeat the command"):
        restore_tables(folder)
    featstab.run(data, "anova", out=out, **QUICK)
    assert_same_tables(load_tables(out), first[1])


def test_other_line_ends_are_no_edit(first, out, assert_same_tables):
    for file in out.glob("*.csv"):
        file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n"))
    assert_same_tables(load_tables(out), first[1])


def test_running_again_or_with_more_keeps_no_copy(out, data):
    featstab.run(data, "anova", out=out, **QUICK)
    more = [data, replace(featstab.simulate(20, 40, seed=1), name="second")]
    featstab.run(more, ["variance", "anova"], out=out, **QUICK | {"sizes": [5, 10]})
    assert not (out / "earlier").exists()


def test_results_on_other_data_move_the_first_ones_whole(first, out, data, assert_same_tables):
    (out / "notes.txt").write_text("mine")
    with Folder(out).locked() as folder:
        folder.write({"summary.tex": b"ours"})
    (out / "summary.tex").write_text("polished")
    other = featstab.run(replace(data, X=data.X[::-1].set_axis(data.X.index)), "anova", **QUICK)
    with Folder(out).locked() as folder:
        save_tables(other, folder)
    (notice,), there = folder.notices, out / "earlier/1"
    assert str(there) in notice
    assert_same_tables(load_tables(out), other)
    assert (there / "summary.tex").read_text() == "polished" and not (out / "summary.tex").exists()
    assert (out / "notes.txt").exists() and list(there.glob("lists/*/top5.csv"))
    (there / "stability.csv").unlink()
    with Folder(there).locked() as earlier:
        assert_same_tables(restore_tables(earlier), first[1])


def test_each_edit_is_kept_once_whether_its_file_is_replaced_or_removed(tmp_path):
    with Folder(tmp_path).locked() as folder:
        for content in (b"first", b"second"):
            folder.write({"summary.tex": content, "figures/a.svg": content})
        assert not folder.notices
        (tmp_path / "summary.tex").write_text("polished")
        (tmp_path / "figures/a.svg").write_text("recoloured")
        folder.prune("figures/")
        for _ in range(2):
            folder.write({"summary.tex": b"second"})
        (tmp_path / "summary.tex").write_text("polished again")
        folder.write({"summary.tex": b"third"})
    kept = {f.relative_to(tmp_path).as_posix(): f.read_text() for f in tmp_path.rglob("*.[st][ve][gx]")}
    assert kept == {
        "summary.tex": "third",
        "earlier/1/summary.tex": "polished",
        "earlier/1/figures/a.svg": "recoloured",
        "earlier/2/summary.tex": "polished again",
    }


def test_an_interrupted_write_is_not_taken_for_an_edit(tmp_path):
    with Folder(tmp_path).locked() as folder:
        folder.write({"a.csv": b"first"})
        folder.write({"a.csv": b"second"})
        (tmp_path / "a.csv").write_bytes(b"first")  # as if it had died after listing the new content
        folder.write({"a.csv": b"third"})
    assert not folder.notices


def other_data(data):
    return replace(data, X=data.X[::-1].set_axis(data.X.index))


def modes(out):
    return {path.relative_to(out).as_posix(): path.stat().st_mode & 0o777 for path in out.rglob("*")}


@pytest.mark.parametrize("change", ["nothing", "selectors", "data"])
def test_a_rerun_keeps_the_modes_that_the_user_gave(out, data, change):
    private = {"manifest.json": 0o600, "gene_values.csv": 0o600, "summary.csv": 0o640, "matrices": 0o700}
    private[next(out.glob("lists/*/top5.csv")).relative_to(out).as_posix()] = 0o400
    for name, mode in private.items():
        (out / name).chmod(mode)
    before = modes(out)
    selectors = ["anova", "variance"] if change == "selectors" else "anova"
    featstab.run(other_data(data) if change == "data" else data, selectors, out=out, **QUICK)
    assert private.items() <= modes(out).items()
    assert modes(out)["stability.csv"] == before["stability.csv"]
    assert modes(out)["featstab-store/tables.zip"] == 0o600
    if change == "data":
        assert private.items() <= modes(out / "earlier/1").items()


def test_a_private_file_that_one_command_removes_comes_back_private(tmp_path):
    with Folder(tmp_path).locked() as folder:
        folder.write({"figures/a.svg": b"first", "tables/a.csv": b"first"})
        (tmp_path / "figures/a.svg").chmod(0o600)
        (tmp_path / "figures").chmod(0o710)
        folder.prune(("figures/", "tables/"))
    assert not (tmp_path / "tables").exists()
    with Folder(tmp_path).locked() as folder:
        folder.write({"figures/a.svg": b"second"})
    assert {"figures": 0o710, "figures/a.svg": 0o600}.items() <= modes(tmp_path).items()


def test_a_kill_at_any_step_of_saving_loses_nothing_and_leaves_only_folders_that_open(
    first, data, tmp_path, monkeypatch
):
    other = featstab.run(other_data(data), "anova", **QUICK)
    out, states, rename = shutil.copytree(first[0], tmp_path / "live"), [], os.replace

    def copy_and_rename(*paths):
        states.append(shutil.copytree(out, tmp_path / f"killed{len(states)}"))
        rename(*paths)

    with monkeypatch.context() as patch, Folder(out).locked() as folder:
        patch.setattr(os, "replace", copy_and_rename)
        save_tables(other, folder)
    assert len(states) > 40
    for killed in [*states[::7], *states[-2:]]:
        with Folder(killed).locked() as folder:
            save_tables(other, folder)
        kept = {load_tables(place).manifest.results_id for place in killed.glob("earlier/*")}
        assert kept == {first[1].manifest.results_id}
        assert not [*killed.rglob(".*"), *killed.glob("featstab-store/earlier")]


def stored(out):
    return {file.name for file in out.glob("featstab-store/??/*.bin")}


def test_prune_keeps_what_an_interrupted_run_made_or_reused(out, data, cli, monkeypatch):
    for selector in ("sam", "variance"):
        featstab.run(data, selector, out=out, **QUICK)
    finished = stored(out)

    put, calls = Store.put, count(1)

    def put_or_interrupt(*arguments):
        if next(calls) > 10:
            raise KeyboardInterrupt
        put(*arguments)

    monkeypatch.setattr(Store, "put", put_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        featstab.run(data, ["anova", "limma"], out=out, **QUICK)
    made = stored(out) - finished
    cli("prune", out)
    assert len(made) == 10 and made <= stored(out) < finished | made
    monkeypatch.undo()
    assert featstab.run(data, ["anova", "variance"], out=out, **QUICK).fits["cached"].all()
    assert not featstab.run(data, "sam", out=out, **QUICK).fits["cached"].any()


@pytest.mark.parametrize("length", [0, 33, 200])
def test_prune_removes_nothing_if_the_list_of_used_fits_was_cut_short(out, length):
    latest, before = out / "featstab-store/latest.txt", stored(out)
    latest.write_bytes(latest.read_bytes()[:length])
    with Folder(out).locked() as folder, pytest.raises(InputError, match="run the suite again"):
        Store(folder).prune()
    assert stored(out) == before
