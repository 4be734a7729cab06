"""`visaudit explain`. Where an option has a second name, it is the one that the paper's own code uses."""

import argparse
from pathlib import Path

from visaudit.cli.options import (
    AddOption,
    CommandGroup,
    Commands,
    add_device_option,
    add_encoder_options,
    at_least,
    use_device,
)
from visaudit.errors import InputError

_ERASERS = ["ortho", "splice", "leace"]
_ALGORITHMS = ["xpenum", "xpsatenum", "naive", "smallest", "robust"]
_BEHAVIOURS = ["predicted", "correct", "missed", "wrong", "confused", "false_alarm"]


def add_commands(commands: Commands) -> None:
    """Add the commands of `visaudit explain`."""
    study = CommandGroup(commands, "explain", "which concepts explain a model's behaviour?")
    add = study.command("run", "explain one behaviour of a model on a folder of images", _run, "--results-dir")
    add("--model", help="as for 'visaudit audit', or one of the paper's, such as resnet_eurosat")
    add("--images", type=Path, required=True, metavar="DIR", help="class folders, a flat folder or RIVAL10")
    add("--weights", type=Path, metavar="FILE", help="a state dict or safetensors file for the model")
    add("--classes", type=Path, metavar="FILE", help="class names in output order, one per line")
    add("--fine-tune", type=at_least(1), metavar="EPOCHS", help="first train the model on the class folders")
    add("--image-size", type=at_least(16), metavar="PIXELS", help="the model's image size, if not its own")
    add("--setup", type=_setup, choices=["vision-model", "zero-shot"], default="vision-model", help="what is explained")
    add("--behaviour", "--behavior", type=_behaviour, choices=_BEHAVIOURS, default="correct", help="or B1 to B6")
    add("--class", dest="label", metavar="NAME", help="the behaviour's class")
    add("--class-idx", dest="label", type=at_least(0), metavar="INDEX", help="the same, by index")
    add("--other-class", dest="other", metavar="NAME", help="in a confusion, the predicted class")
    add("--other-class-idx", dest="other", type=at_least(0), metavar="INDEX", help="the same, by index")
    add("--words", type=Path, metavar="FILE", help="your own word list, in place of the built-in one")
    add("--captions", type=Path, metavar="FILE", help="take the words from captions: COCO JSON, or one per line")
    add("--wordnet", type=Path, metavar="PATH", help="WordNet's folder or the Core WordNet list, to filter captions")
    add("--concepts", "--n-concepts", type=at_least(1), default=300, metavar="N", help="how many words to keep")
    add("--dimensions", type=at_least(2), default=512, metavar="N", help="how much of the encoder's space to keep")
    add("--max-word-cosine", type=float, default=0.93, metavar="COSINE", help="drop words as close as this to another")
    add("--max-images", "--experiments-per-behavior", type=at_least(1), default=185, metavar="N", help="to explain")
    add("--erasers", nargs="+", choices=_ERASERS, default=_ERASERS, help="which to run")
    add("--algorithms", nargs="+", choices=_ALGORITHMS, default=_ALGORITHMS, help="which to run")
    _search_options(add)
    add("--judge", metavar="MODEL", help="anthropic:NAME or openai:NAME, to judge words; otherwise text similarity")
    add_encoder_options(add)
    add_device_option(add)

    add = study.command("arrays", "find the concepts that keep or change each prediction", _arrays)
    add("problem", type=Path, metavar="PROBLEM.npz", help="embeddings, concepts, concept_names, weight and bias")
    add("--eraser", choices=_ERASERS, default="ortho", help="leace also needs fit_embeddings")
    add("--algorithm", choices=_ALGORITHMS, default="xpenum", help="smallest and robust need ortho or splice")
    _search_options(add)

    for name, purpose, run, source in (
        ("report", "redraw a run's figures and tables, with no model loaded", _report, "the --out folder of a run"),
        ("export", "write binary_*.csv and time_*.csv as the paper's code does", _export, "an --out folder"),
        ("import", "read the binary_*.csv and time_*.csv of the paper's code", _import, "the folder that holds them"),
    ):
        study.command(name, purpose, run)("folder", type=Path, metavar="DIR", help=source)


def _search_options(add: AddOption) -> None:
    add("--depth", "--search-depth", type=at_least(1), default=2, metavar="N", help="largest set that naive tries")
    add("--iterations", "--xpenum-iters", type=at_least(1), default=250, metavar="N", help="rounds of xpenum per image")
    add("--shrink", choices=["minimal", "paper"], default="minimal", help="paper makes one pass")
    add("--timeout", type=float, metavar="SECONDS", help="for each search; what it has found is kept and marked")
    add("--solver-seconds", type=float, default=5.0, metavar="SECONDS", help="for each image's smallest AXp")
    add("--normalise", action="store_true", help="erase from each embedding at unit length")
    add(
        "--norm-flag",
        dest="normalise",
        nargs="?",
        const=True,
        default=False,
        type=_yes_or_no,
        metavar="BOOL",
        help="the same",
    )


def _behaviour(text: str) -> str:
    numbered = {str(number): name for number, name in enumerate(_BEHAVIOURS, start=1)}
    return numbered.get(text.lower().removeprefix("b"), text.replace("-", "_"))


def _setup(text: str) -> str:
    return text.lower().replace("_", "-")


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise argparse.ArgumentTypeError(f"'{text}' is neither true nor false")
    return text.lower() in ("true", "1")


def _run(options: argparse.Namespace) -> str:
    from visaudit.data.words.sources import candidate_words
    from visaudit.studies.explain.method.behaviours import Behaviour
    from visaudit.studies.explain.settings import ExplainSettings

    zero_shot = options.setup == "zero-shot"
    if not zero_shot and not options.model:
        raise InputError("--model is missing. Name one, such as timm:resnet18.a1_in1k, or use --setup zero-shot")
    settings = ExplainSettings.from_flags(vars(options))
    # The paper's commands pass both class options whether or not the behaviour uses them.
    classes = {"label": options.label} if options.behaviour != "wrong" else {}
    classes |= {"other": options.other} if options.behaviour == "confused" else {}
    behaviour = Behaviour.from_flags({"kind": options.behaviour, **classes})
    words = candidate_words(options.words, options.captions, options.wordnet)
    use_device(options.device)

    from visaudit.models.settings import ModelOptions
    from visaudit.studies.explain.run import ModelChoice, explain_folder

    return explain_folder(
        ModelChoice(None if zero_shot else options.model, ModelOptions.from_flags(vars(options)), options.fine_tune),
        options.images,
        behaviour,
        options.out,
        words=words,
        encoder_name=options.encoder,
        encoder_size=options.encoder_size,
        settings=settings,
        seed=options.seed,
    )


def _arrays(options: argparse.Namespace) -> str:
    from visaudit.studies.explain.arrays import explain_arrays
    from visaudit.studies.explain.settings import SearchSettings

    return explain_arrays(
        options.problem, options.out, SearchSettings.from_flags(vars(options)), options.normalise, options.seed
    )


def _report(options: argparse.Namespace) -> str:
    from visaudit.studies.explain.redraw import redraw

    return redraw(options.folder, options.out)


def _export(options: argparse.Namespace) -> str:
    from visaudit.studies.explain.exchange import export_explanations

    return export_explanations(options.folder, options.out)


def _import(options: argparse.Namespace) -> str:
    from visaudit.studies.explain.exchange import import_explanations

    return import_explanations(options.folder, options.out)
