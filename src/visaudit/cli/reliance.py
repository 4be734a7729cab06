"""`visaudit reliance`."""

import argparse
from pathlib import Path

from visaudit.cli.options import DEFAULT_ENCODER, Study, at_least


def add_commands(study: Study) -> None:
    add = study.command("scores", "find the visual attribute that moves a model's scores", _scores)
    add("scores", type=Path, metavar="SCORES.csv", help="a table with the columns file and score")
    add("--images", type=Path, required=True, metavar="DIR", help="the folder that the file names start from")
    add("--concept", required=True, metavar="TEXT", help="what every photo shows, such as dog")
    add("--level", type=float, default=0.01, help="false-alarm rate of the whole command")
    add("--min-effect", type=float, default=0.0, metavar="SCORE", help="report no smaller difference in score")
    add("--rounds", type=at_least(1), default=3, help="most rounds of hypotheses")
    add("--encoder", default=DEFAULT_ENCODER, metavar="MODEL", help="image–text model")
    add("--encoder-size", type=at_least(16), metavar="PIXELS", help="its image size; smaller is faster")


def _scores(options: argparse.Namespace) -> str:
    from visaudit.audit.reliance import audit_scores
    from visaudit.reliance.settings import AgentSettings

    return audit_scores(
        options.scores,
        options.images,
        options.concept,
        options.out,
        settings=AgentSettings.from_flags(vars(options)),
        encoder_name=options.encoder,
        image_size=options.encoder_size,
        seed=options.seed,
    )
