"""The options that the reliance commands share. A second name is the one that the paper's own code uses."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from visaudit.cli.options import (
    AddOption,
    add_device_option,
    add_encoder_options,
    at_least,
    hosted,
    one_of,
    use_device,
)

if TYPE_CHECKING:
    from visaudit.studies.reliance.run import Setup

_GENERATORS = {
    "flux": "diffusers:black-forest-labs/FLUX.1-dev",
    "sd": "diffusers:stabilityai/stable-diffusion-3.5-medium",
    "dalle": "openai",
}
_CAPTION_WORDS = 500


def agent_options(add: AddOption) -> None:
    add("--reasoner", "--agent", type=_reasoner, default="vocabulary", help="or anthropic[:MODEL] or openai[:MODEL]")
    add(
        "--describer",
        type=_describer,
        metavar="MODEL",
        help="captions images: hf:NAME, anthropic[:MODEL] or openai[:MODEL]",
    )
    add("--phrases", type=Path, metavar="FILE", help="your own attributes to consider too, one per line")
    add("--captions", type=Path, metavar="FILE", help="also consider their common words: COCO JSON, or one per line")
    add("--level", type=float, default=0.01, help="false-alarm rate of one audit")
    add("--min-effect", type=float, default=0.0, metavar="SCORE", help="report no smaller difference in score")
    add("--rounds", type=at_least(1), default=3, metavar="N", help="most rounds of hypotheses")
    add("--turns", type=at_least(2), default=20, metavar="N", help="most turns of a language model in a round")
    add("--max-tokens", type=at_least(1), default=2_000_000, metavar="N", help="read and written, over all rounds")
    add("--base-url", metavar="URL", help="of a server that speaks OpenAI's API, ending in /v1")
    add("--timeout", type=float, default=300.0, metavar="SECONDS", help="for each request to a hosted model")
    add(
        "--retries", type=at_least(0), default=5, metavar="N", help="of a request that is refused for load or times out"
    )
    add_encoder_options(add)
    add_device_option(add)
    add("--replay", action="store_true", help="repeat a finished run from its log, with no model, key or network")


def experiment_options(add: AddOption) -> None:
    add(
        "--generator",
        "--text2image",
        type=_generator,
        metavar="MODEL",
        help="diffusers:NAME, openai[:MODEL], flux or sd",
    )
    add("--editor", "--p2p_model", type=_editor, metavar="MODEL", help="edits by instruction: diffusers:NAME or ip2p")
    add("--locator", metavar="MODEL", help="a detector, hf:NAME, that finds objects for plain edits")
    add("--max-images", type=at_least(0), default=300, metavar="N", help="to generate or edit over all rounds")
    add("--pairs", type=at_least(0), default=24, metavar="N", help="of edited or generated images for each claim")
    add("--draw-size", type=at_least(16), default=512, metavar="PIXELS", help="of diffusers' images")
    add("--draw-steps", type=at_least(1), default=25, metavar="N", help="of diffusers' denoising")


def setup_from(options: argparse.Namespace) -> "Setup":
    from visaudit.data.words import builtin_phrases, content_words, with_extra_words
    from visaudit.data.words.sources import read_captions, read_word_list
    from visaudit.studies.reliance.run import Setup
    from visaudit.studies.reliance.settings import AgentSettings, PartSettings

    use_device(options.device)
    extra = read_word_list(options.phrases, fewest=1) if options.phrases else []
    extra += content_words(read_captions(options.captions), _CAPTION_WORDS) if options.captions else []
    agent, parts = AgentSettings.from_flags(vars(options)), PartSettings.from_flags(vars(options))
    words = with_extra_words(builtin_phrases(), extra)
    return Setup(options.out, words, agent, parts, options.encoder, options.encoder_size, options.seed, options.replay)


def _reasoner(text: str) -> str:
    return hosted(text, "vocabulary")


def _describer(text: str) -> str:
    return one_of(text, ("anthropic", "openai"), ("hf", "anthropic", "openai"))


def _generator(text: str) -> str:
    return one_of(_GENERATORS.get(text, text), ("flux", "sd", "openai"), ("diffusers", "openai"))


def _editor(text: str) -> str:
    if text == "instdiff":
        raise argparse.ArgumentTypeError("InstructDiffusion has no diffusers pipeline; use ip2p or diffusers:NAME")
    return "diffusers:timbrooks/instruct-pix2pix" if text == "ip2p" else one_of(text, ("ip2p",), ("diffusers",))
