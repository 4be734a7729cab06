"""Each stage depends on the code, data files and pinned packages that it uses, and on no others. No study runs."""

import graphlib
import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from checkouts import ROOT, Checkout, activate
from dvc.repo import Repo

from visaudit.pipeline.definition import current_pins, dvc_yaml, write_pins
from visaudit.pipeline.graph import Graph, read_stages
from visaudit.pipeline.imports import ImportGraph
from visaudit.pipeline.pins import package_name
from visaudit.pipeline.run import Run
from visaudit.pipeline.study import studies
from visaudit.pipeline.tasks import CachedTask, resume_path, task_folders

STAGES = read_stages(ROOT, "demo")
PLOTS = {f"plot_{study}" for study in studies()}


def depending_on(name):
    file = Path("src/visaudit", name)
    assert (ROOT / file).is_file()
    return {name for name, stage in STAGES.items() if any(map(file.is_relative_to, stage.code))}


def experiments_of(study):
    return {stage.name for stage in studies()[study].stages}


def repin(checkout, *packages):
    lock = checkout.root / "requirements.lock"
    text, count = re.subn(rf"^({'|'.join(packages)})==\S+", r"\1==999", lock.read_text(), flags=re.MULTILINE)
    assert count == len(packages)
    lock.write_text(text)


def test_the_generated_files_are_up_to_date():
    for name, text in (("dvc.yaml", dvc_yaml(ROOT)), ("pins.yaml", current_pins(ROOT))):
        if (ROOT / name).read_text(encoding="utf-8") != text:
            pytest.fail(f"{name} is out of date. Run 'make stages'")


@pytest.mark.parametrize("study", studies())
def test_a_figure_reruns_its_plot_and_no_other_plot_or_experiment(study):
    assert depending_on(f"studies/{study}/figures/__init__.py") - {"figures"} == {f"plot_{study}"}


@pytest.mark.parametrize("study", studies())
def test_no_file_of_a_study_reruns_a_stage_of_another(study):
    folders = (ROOT / "src/visaudit" / place / study for place in ("studies", "pipeline/stages"))
    files = [file.relative_to(ROOT / "src/visaudit") for folder in folders for file in folder.rglob("*.py")]
    shared = {"data", "figures", "check"}
    # One baseline is the reliance audit, and a repair starts from the swap tests.
    # HIVE shows the views to people.
    borrowing = {
        "reliance": {"shortcuts_baselines"},
        "shortcuts": {"repair_benchmark", "repair_waterbirds"},
        "views": {"hive"},
    }.get(study, ())
    assert set().union(*map(depending_on, files)) - shared == {*experiments_of(study), f"plot_{study}", *borrowing}


@pytest.mark.parametrize("study", studies())
def test_a_default_or_the_schema_reruns_the_experiments_of_its_study(study):
    # The shortcuts study keeps the benchmark's settings apart, so that a change to the swap tests retrains nothing.
    # The repair study has settings for each of its parts.
    part = {"shortcuts": "benchmark/", "repair": "waterbirds/"}.get(study, "")
    for file in (f"studies/{study}/{part}settings.py", f"pipeline/stages/{study}/__init__.py"):
        assert depending_on(file) >= experiments_of(study)
    assert {"repair": "repair_benchmark"}.get(study, study) in depending_on(f"studies/{study}/settings.py")
    assert depending_on(f"studies/{study}/claims.py") == {"figures"}


@pytest.mark.parametrize("file", ["store/files.py", "store/formats.py", "pipeline/params.py", "__init__.py"])
def test_the_store_and_the_shared_schema_rerun_everything(file):
    assert depending_on(file) == set(STAGES)


@pytest.mark.parametrize("file", ["cli/main.py", "api/result.py", "pipeline/remote.py", "pipeline/ray_tasks.py"])
def test_code_that_decides_no_result_reruns_nothing(file):
    assert depending_on(file) == set()


def test_every_packaged_data_file_and_every_dependency_is_watched():
    package = ROOT / "src/visaudit"
    for file in (file.relative_to(package) for file in package.rglob("*.*")):
        if file.parent.name == "watermark":  # Only a stage that draws the watermark needs its font.
            assert depending_on(file) == depending_on(file.with_name("overlay.py")), file
        elif file.parent.name == "wordnet":  # Likewise, only a stage that looks up nouns needs their table.
            assert depending_on(file) == depending_on(file.with_name("__init__.py")), file
        elif file.suffix not in (".py", ".pyc", ".typed") and not {"audit", "__pycache__"} & set(file.parts):
            assert depending_on(file) or file.suffix == ".html", file  # A page may be a command's alone.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = set(map(package_name, [*project["dependencies"], *project["optional-dependencies"]["llm"]]))
    watched = {package for stage in STAGES.values() for package in stage.packages}
    assert declared - watched <= {"huggingface-hub", "jinja2", "protobuf", "sentencepiece"}  # These come with others.


def test_imports_are_found_wherever_they_run(tmp_path):
    files = {
        "toy/__init__.py": "import scipy",
        "toy/stage.py": "if TYPE_CHECKING:\n    import toy.types, torch\ndef run():\n    from toy.inner import late",
        "toy/types.py": "",
        "toy/unread.txt": "",
        "toy/inner/__init__.py": "from . import words",
        "toy/inner/late.py": "import json, numpy.linalg\nimport_module(provider or 'openai')",
        "toy/inner/words.py": "from importlib.resources import files",
        "toy/inner/words.txt": "",
        "toy/inner/unused.py": "import pandas",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    used = ImportGraph(tmp_path, packages_distributions()).used_by(["toy.stage"])
    unused = set(files) - {file.relative_to(tmp_path).as_posix() for file in used.files}
    assert unused == {"toy/types.py", "toy/unread.txt", "toy/inner/unused.py"}
    assert used.outside == {"scipy", "numpy", "openai"}


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph("visaudit", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("packages", "changed", "unchanged"),
    [
        (["ruff", "pytest", "mypy", "ray", "dvc"], set(), set(STAGES)),
        (["numpy"], set(STAGES), set()),
        (["kiwisolver"], PLOTS, {"data", "train_explain", "explain", "leakage", "find"}),  # Through matplotlib.
        (["llvmlite"], {"explain", "find"}, {"data", "train_explain", "train_leakage"}),  # Through Numba.
        (["nvidia-cufft"], {"train_leakage"}, {"data", *PLOTS}),  # Through an extra of one of PyTorch's packages.
        (["sentencepiece"], {"embed_explain"}, {"data", *PLOTS}),  # Transformers loads it without requiring it.
    ],
)
def test_a_pin_changes_the_keys_of_tasks_and_resume_files_that_use_it(checkout, packages, changed, unchanged):
    run, task = Run.open(checkout.root, "demo"), CachedTask("task", None, [], print)

    def keys():
        return {stage: (*task_folders(run, stage, [task]), resume_path(run, stage)) for stage in changed | unchanged}

    before = keys()
    repin(checkout, *packages)
    write_pins(checkout.root)
    for stage, paths in keys().items():
        assert [path not in before[stage] for path in paths] == [stage in changed] * 2, stage


def test_a_default_changes_the_keys_of_its_own_studys_tasks(checkout):
    graph = Graph.of(Run.open(checkout.root, "demo"))
    before = {stage: graph.code_hash(stage) for stage in ("train_leakage", "explain", "find")}
    (checkout.root / "src/visaudit/studies/leakage/settings.py").write_text("")
    assert [stage for stage in before if graph.code_hash(stage) != before[stage]] == ["train_leakage"]


@pytest.mark.slow
def test_dvc_reruns_only_what_a_pin_or_the_data_stage_changes(tmp_path, monkeypatch):
    """The real dependencies, under real DVC, with commands that only write a constant into each output."""
    (checkout := Checkout(tmp_path)).stub_stages()
    activate(monkeypatch)
    monkeypatch.chdir(tmp_path)

    def rerun(target="plot_find@demo"):
        with Repo() as repo:
            return {stage.name.partition("@")[0] for stage in repo.reproduce([target])}

    assert rerun() == {"pins", "data", "find", "plot_find"}
    repin(checkout, "ruff", "kiwisolver")
    (tmp_path / "src/visaudit/pipeline/stages/data.py").write_text("")
    assert rerun("pins") == {"pins"}
    with Repo() as repo:
        assert set(repo.status(["plot_find@demo"], with_deps=True)) == {"data@demo", "plot_find@demo"}
    assert rerun() == {"data", "plot_find"}
