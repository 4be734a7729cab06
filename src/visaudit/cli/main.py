"""`visaudit`. Each command imports its study only when it runs, which keeps `--help` quick."""

import argparse
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from visaudit.cli.exits import Parser, run_command

DEFAULT_ENCODER = "hf:google/siglip-base-patch16-224"


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> None:
        options = _parser().parse_args(arguments)
        print(options.run(options))

    return run_command(command)


def _parser() -> Parser:
    parser = Parser(prog="visaudit", description="Find out what a vision model relies on.")
    parser.add_argument("--version", action="version", version=f"visaudit {version('visaudit')}")
    studies = parser.add_subparsers(title="studies", metavar="STUDY", required=True)

    def command(study: str, name: str, purpose: str, run: Callable[[argparse.Namespace], str]) -> Parser:
        commands = studies.add_parser(study, help=purpose).add_subparsers(metavar="COMMAND", required=True)
        subparser: Parser = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        subparser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
        subparser.add_argument("--seed", type=_at_least(0), default=0, help="default: %(default)s")
        subparser.set_defaults(run=run)
        return subparser

    add = command("reliance", "scores", "find the visual attribute that moves a model's scores", _reliance).add_argument
    add("scores", type=Path, metavar="SCORES.csv", help="a table with the columns file and score")
    add("--images", type=Path, required=True, metavar="DIR", help="the folder that the file names start from")
    add("--concept", required=True, metavar="TEXT", help="what every photo shows, such as dog")
    add(
        "--level",
        type=float,
        default=0.01,
        help="false-alarm rate of the whole command (default: %(default)s)",
    )
    add("--min-effect", type=float, default=0.0, metavar="SCORE", help="report no smaller difference in score")
    add("--rounds", type=_at_least(1), default=3, help="most rounds of hypotheses (default: %(default)s)")
    add("--encoder", default=DEFAULT_ENCODER, metavar="MODEL", help="image–text model (default: %(default)s)")
    add(
        "--image-size",
        type=_at_least(16),
        metavar="PIXELS",
        help="smaller is faster (default: the encoder's own)",
    )

    add = command("explain", "arrays", "find the concepts that keep or change each prediction", _explain).add_argument
    add(
        "problem",
        type=Path,
        metavar="PROBLEM.npz",
        help="embeddings, concepts, concept_names, weight and bias",
    )
    add("--eraser", choices=["ortho"], default="ortho", help="default: %(default)s")
    add("--algorithm", choices=["xpenum", "naive"], default="xpenum", help="default: %(default)s")
    add("--depth", type=_at_least(1), default=2, help="largest set that naive tries (default: %(default)s)")
    add(
        "--iterations",
        type=_at_least(1),
        default=250,
        help="rounds of xpenum per image (default: %(default)s)",
    )
    add(
        "--shrink",
        choices=["minimal", "paper"],
        default="minimal",
        help="paper makes one pass (default: %(default)s)",
    )

    add = command(
        "leakage", "arrays", "measure what a concept bottleneck hides from its concepts", _leakage
    ).add_argument
    add(
        "features",
        type=Path,
        metavar="FEATURES.npz",
        help="features, concept_scores, concept_labels, labels and train",
    )
    return parser


def _at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of {minimum} or more")
        return int(text)

    return whole_number


def _reliance(options: argparse.Namespace) -> str:
    from visaudit.reliance.settings import AgentSettings

    settings = AgentSettings.from_flags(vars(options))

    from visaudit.audit.reliance import audit_scores

    return audit_scores(
        options.scores,
        options.images,
        options.concept,
        options.out,
        settings=settings,
        encoder_name=options.encoder,
        image_size=options.image_size,
        seed=options.seed,
    )


def _explain(options: argparse.Namespace) -> str:
    from visaudit.audit.explain import explain_arrays
    from visaudit.explain.settings import SearchSettings

    return explain_arrays(options.problem, options.out, SearchSettings.from_flags(vars(options)), options.seed)


def _leakage(options: argparse.Namespace) -> str:
    from visaudit.audit.leakage import leakage_arrays

    return leakage_arrays(options.features, options.out, options.seed)
