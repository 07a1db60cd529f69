"""The manual: its examples, its links, and its generated reference."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import featstab
from featstab.benchmark.tables.schema import SCHEMAS
from tools import examples, reference
from tools.reference import selectors, tables
from tools.reference.options import COMMANDS

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]


def pages_with(*languages):
    found = [page for page in PAGES if any(block.language in languages for block in examples.blocks(page))]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.relative_to(ROOT).as_posix())


@pages_with("python", "console")
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, request):
    if page.parent.name == "studies":
        request.getfixturevalue("data_dir")
    command = [sys.executable, examples.__file__, page]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "fits failed" not in done.stderr, done.stderr


def test_an_example_that_prints_something_else_fails(tmp_path):
    (tmp_path / "page.md").write_text("```console\n$ featstab --version\nfeatstab ... 0.0.1\n```\n")
    done = subprocess.run([sys.executable, examples.__file__, "page.md"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1 and f"featstab {featstab.__version__}" in done.stderr.decode()


@pages_with("sh")
def test_commands_that_need_downloads_or_servers_are_understood(page):
    text = "".join(block.text for block in examples.blocks(page) if block.language == "sh")
    for line in re.findall(r"^featstab (\w.*)", text, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        COMMANDS[name].make_context(name, arguments)
        assert all((ROOT / file).is_file() for file in arguments if file.startswith("suites/"))


def test_the_r_example_finds_the_planted_genes(tmp_path):
    (block,) = (block for block in examples.blocks(DOCS / "reference/plug-ins.md") if block.language == "r")
    (tmp_path / block.title).write_text(block.text)
    if reason := featstab.get_selector("r_limma").unavailable():
        pytest.skip(reason)
    data = featstab.simulate(samples=40, features=100, informative=10, effect=3)
    selector = featstab.get_selector(f"{tmp_path / block.title}:score", k=10).fit(data.X, data.y)
    assert set(selector.get_feature_names_out()) == set(data.truth)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_page_is_in_the_sites_menu_and_in_the_index():
    pages = {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*/*.md")}
    _, *parts = tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"]
    assert {page for part in parts for listed in part.values() for page in listed} == pages
    assert set(re.findall(r"\]\((.*?)\)", (DOCS / "README.md").read_text(encoding="utf-8"))) == pages


def test_the_reference_is_that_of_the_code():
    for name, text in reference.pages().items():
        assert (DOCS / "reference" / name).read_text(encoding="utf-8") == text, "run `make docs`"


def test_every_column_and_every_parameter_of_a_selector_is_explained():
    for name in SCHEMAS:
        described = {column for group in tables.meanings(name) for column in group.split()}
        assert described == set(SCHEMAS[name]) - set(tables.KEYS), f"mend {name} in columns.toml"
    for name, kind in selectors.CLASSES.items():
        assert all(meaning for _, _, meaning in selectors.parameters(kind)), f"add to the Args of {name}"
