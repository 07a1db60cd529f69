import featstab


def test_a_planted_pathway_leads_the_enrichment_of_the_chosen_list(opened, tmp_path):
    data = featstab.simulate(samples=40, features=200, informative=20, effect=2, seed=1)
    others = data.X.columns.difference(list(data.truth))
    sets = {"<b>planted": data.truth} | {
        f"other {start}": others[start : start + 30] for start in range(0, 150, 10)
    }
    (tmp_path / "sets.gmt").write_text(
        "".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items())
    )
    quick = {"sizes": 20, "halves": 2, "permutations": 1, "random_sets": 0, "jobs": 1, "progress": False}
    results = featstab.run(data, ["random", "limma"], gene_sets=tmp_path / "sets.gmt", **quick)
    with opened(results, only=("enrichment", "pathway_stability", "pathway_inter")) as reader:
        tab = reader.tab
        assert tab.locator("nav a").all_inner_texts()[:3] == ["Verdict", "Genes", "Pathways"]
        for label in ("limma", "random"):
            expected = results.enrichment.query(f"selector == '{label}'")["pathway"][:15].tolist()
            assert [text for text in reader.texts("enrichment") if text in sets] == expected
            assert label == "random" or expected[0] == "<b>planted"
            reader.choose("#list", "random")
        shown = reader.numbers("#pathway_stability .mark-symbol path[aria-label*='pathways:']", "pathways")
        assert sorted(shown) == sorted(results.pathway_stability["value"].round(3))
        halves = results.pathway_stability.query("kind == 'halves'")["value"].round(3)
        new_study, _ = (text for text in reader.texts("pathway_stability") if text.startswith("In "))
        assert new_study.startswith("In a new study") and sorted(shown[: len(halves)]) == sorted(halves)
        reader.unfold("pathway_inter")
        pair = results.pathway_similarity.query("kind == 'whole'").iloc[0]
        assert f"{pair['value']:.2f}" in reader.texts("pathway_inter")
        assert f"the selectors score {pair['null']:.2f}" in " ".join(reader.texts("pathway_inter"))
    assert "gene sets of sets.gmt that hold 5 to 500" in results.methods()
