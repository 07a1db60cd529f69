import numpy as np
import pandas as pd
import pytest

from featstab import InputError
from featstab.benchmark.storage.entry import Entry, pack
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables.files import load_tables, save_tables
from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import table
from featstab.selectors.fit import Fit, consensus, subset

ODD = ["<script>", "=1+1", "../x", "a_b%", "'quoted", "NA", "001", "1E5", " -1", "@a", 'a,"b"\nc', "é/白"]


def test_a_nested_fit_gives_the_same_lists_after_storing(tmp_path):
    rng = np.random.default_rng(0)
    runs = [Fit(rng.random(30), "frequency", tuple(Fit(rng.random(30)) for _ in range(4))) for _ in range(3)]
    fit = consensus(runs, tie_seed=7)
    with Folder(tmp_path).locked() as folder:
        Store(folder).put("abc", pack(fit).to_bytes())
    stored = Store(folder)["abc"].fit(7)
    assert subset(stored, 5).features.tolist() == subset(fit, 5).features.tolist()


def test_every_flipped_byte_and_every_cut_is_noticed(tmp_path):
    content = pack(Fit(np.arange(3.0))).to_bytes()
    with Folder(tmp_path).locked() as folder:
        store = Store(folder)
        for i in range(0, len(content), 7):
            for damaged in (content[:i], content[:i] + bytes([content[i] ^ 1]) + content[i + 1 :]):
                store.put("abc", damaged)
                assert "abc" not in store
        store.put("abc", content)
        assert "abc" in store


def test_a_second_writer_is_refused(tmp_path):
    with Folder(tmp_path).locked(), pytest.raises(InputError, match="in use"), Folder(tmp_path).locked():
        pass


def test_other_files_are_neither_replaced_nor_pruned(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/mine.png").write_text("mine")
    with Folder(tmp_path).locked() as folder:
        folder.write({"figures/ours.png": b"ours"})
        with pytest.raises(InputError, match=r"mine\.png"):
            folder.write({"figures/mine.png": b"ours"})
        folder.prune("figures/")
    assert [file.read_text() for file in (tmp_path / "figures").iterdir()] == ["mine"]


def test_odd_text_is_inert_in_the_file_and_unchanged_when_read(tmp_path):
    manifest = Manifest(
        name="x",
        results_id="1",
        suite={},
        selectors=[],
        headline_k=1,
        versions={},
        data_hashes={},
        notices={},
    )
    rows = [{"dataset": t, "selector": t, "feature": t, "k": 1, "rank": 1, "frequency": 1 / 3} for t in ODD]
    signatures = table("signatures", pd.DataFrame(rows).assign(tied=False, consensus=True))
    with Folder(tmp_path).locked() as folder:
        save_tables(Tables.with_frames(manifest, signatures=signatures), folder)
    pd.testing.assert_frame_equal(load_tables(tmp_path).signatures, signatures, check_exact=True)
    cells = pd.read_csv(tmp_path / "signatures.csv", dtype=str, keep_default_na=False)["feature"]
    assert not cells.str.match(r"\s*[=+@-]").any()


def test_arrays_of_every_plain_kind_come_back_and_objects_are_refused():
    arrays = {"text": np.array(["é", "a\nb"]), "none": np.empty((0, 3), "f4"), "one": np.array(2.5)}
    arrays |= {"turned": np.arange(6, dtype="u2").reshape(2, 3).T, "flags": np.array([True, False])}
    back = Entry.from_bytes(Entry(arrays, {"note": "a\nb"}).to_bytes())
    assert back.facts == {"note": "a\nb"}
    for name, array in arrays.items():
        np.testing.assert_array_equal(back.arrays[name], array, strict=True)
    with pytest.raises(ValueError, match="Python objects"):
        Entry({"objects": np.array([{}])}).to_bytes()


def test_a_scratch_store_goes_to_disk_only_beyond_its_room(tmp_path):
    contents = {f"key{n}": pack(Fit(np.arange(100.0) + n)).to_bytes() for n in range(3)}
    with Folder(tmp_path).locked() as folder:
        store = Store(folder, memory_bytes=len(contents["key0"] + contents["key1"]) + 1)
        for key, content in contents.items():
            store.put(key, content)
    assert [file.stem for file in tmp_path.rglob("*.bin")] == ["key2"]
    assert [store[key].fit(0).scores[0] for key in contents] == [0, 1, 2]
