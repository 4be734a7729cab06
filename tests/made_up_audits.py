"""A made-up result of an audit, with findings of every kind and classes of every verdict."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy.special import expit, softmax

from visaudit.audit.result import AblationEffects, AuditResult, Illustrations, Photo
from visaudit.findings import Accuracy, Control, Cost, Example, Finding, Scope, Shares, Swap
from visaudit.studies.shortcuts.result import Pictures, Shown

LONG = "Tomato___Spider_mites_Two_spotted_spider_mite_on_the_underside_of_a_leaf"
# Fox and hen are swapped with each other, owl is inconclusive, the long name is clean, and yak is untested.
NAMES = ["hen", "fox", LONG, "owl", "yak"]
CONCEPTS = ["snow", "fence", "grass", "sky"]
LOGITS = np.array([5.0, 1.5, 0.0, -1.0, -2.0])
STRENGTHS = np.array([1.0, 1.0, -1.0, 1.0])
# Erasing the fence widens hen's lead over fox, and yet lets the third class take nearly all the probability.
DROPS = np.array([[4.0, 0, 0, 0, 0], [-0.5, 1, -10, 0, 0], [-1, 0, 0, 0, 0], [0, -2, 0, 0, 0]]).T


def plain_jpeg(name, number):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 6), (40 * NAMES.index(name), 20 * number, 120)).save(buffer, "JPEG")
    return buffer.getvalue()


def files(name, first=0):
    return [f"{name}/{number}.jpg" for number in range(first, first + 6)]


def within(name, attribute, means, p_value, lost, scored=None, **more):
    effect, title = means[0] - means[1], f"{name} mistaken for {scored}" if scored else name
    return Finding(
        *(attribute, attribute, effect, (effect - 0.07, effect + 0.07), p_value, 60, 140),
        mean_with=means[0],
        mean_without=means[1],
        scope=Scope("confusion" if scored else "class", name, scored or name, title),
        control=Control((-0.06, 0.06), 0),
        examples_with=tuple(Example(file, means[0]) for file in files(name)),
        examples_without=tuple(Example(file, means[1]) for file in files(name, 6)),
        cost=Cost(0.9 - lost / 0.3, 0.9, lost, 200),
        **more,
    )


def findings():
    swap = Swap(
        "background", "fox", 0.6, Shares(0.62, 0.04), Shares(0.35, 0.94), Accuracy(0.954, 0.716, 0.4), False, 0.1
    )
    background = Finding(
        *("background", "background", 0.41, (0.33, 0.49), 0.002, 48, 48),
        evidence="swaps",
        study="shortcuts",
        scope=Scope("class", "hen", "hen", "hen and fox"),
        control=Control((-0.12, 0.12), 0),
        swap=swap,
        cost=Cost(0.4, 0.954, 0.238, 96),
    )
    leak = Finding(
        *("leaking concept scores", "leaking concept scores", 0.08, (0.05, 0.11), 0.005, 300, 300),
        evidence="held-out accuracy",
        study="leakage",
        mean_with=0.78,
        mean_without=0.7,
        control=Control((-0.02, 0.02), 0),
    )
    contrast = {"condition": "with low contrast", "measured": ("contrast 31 against 52 of 255",)}
    return [
        within("hen", "snow", (0.45, 0.9), 0.0004, 0.06, marks_with=("ice", "winter")),
        background,
        # These print as 57% and 79%, while their difference rounds to 21.
        within("fox", "contrast", (0.574, 0.786), 1e-9, 0.09, attribute_kind="measurement", **contrast),
        within("hen", "site", (0.3, 0.11), 0.008, 0.02, "fox", attribute_kind="column", condition="whose site is 'B'"),
        within("fox", "unnamed group", (0.7, 0.85), 0.003, 0.0, attribute_kind="unnamed"),
        leak,
    ]


def class_record(name, verdict, found, sentence, photos=200, reason=None):
    tested = photos >= 24
    return {
        "class": name,
        "title": name,
        "by_prediction": False,
        "chosen": True,
        "photos": photos,
        "distinct_photos": photos,
        "tested_photos": photos * tested,
        "accuracy": 0.86,
        "verdict": verdict,
        "cause": reason and "too_few_photos",
        "reason": reason,
        "findings": [f.id for f in found if f.scope and name in (f.scope.label, f.swap and f.swap.other_class)],
        "smallest_effect": {"within_class": 0.12 if tested else None, "swaps": 0.2 if name in NAMES[:2] else None},
        "sentence": sentence,
    }


def untested(name):
    reason = "it has 5 distinct photos, and 24 are needed"
    return class_record(name, "inconclusive", [], f"Not tested: {reason}.", 5, reason)


def rule(name, kind, positive, negative, beats_random):
    return {
        "kind": kind,
        "positive": positive,
        "negative": negative,
        "held_out": 50,
        "share": 0.8,
        "interval": (0.67, 0.89),
        "control_share": 0.2 if beats_random else 0.74,
        "p_value": 0.0003 if beats_random else 0.6,
        "beats_random": beats_random,
        "examples": files(name, 3),
    }


def subject(name, rules, scored=None, **reliance):
    tried = {"measurements": ["brightness", "contrast"], "columns": ["site"], "words_suit": True}
    return {
        "title": f"{name} mistaken for {scored}" if scored else name,
        "class": name,
        "scored_class": scored or name,
        "kind": "confusion" if scored else "class",
        "photos": 200,
        "predicted": 21 if scored else 172,
        "reliance": {"distinct_photos": 200, "tested": True, "findings": 0, **tried, **reliance},
        "explanations": rules,
        "examples": files(name),
    }


def effect(value):
    return {"effect": value, "interval": (value - 0.06, value + 0.06)}


def swap_account():
    def row(name, other):
        shares = {"without_object": 0.7, "without_object_control": 0.2}
        return {"name": name, "other_class": other, "photos": 40, "object": effect(0.4), "rest": effect(0.3), **shares}

    undecided = [{"kind": "colour", "part": "colours", **effect(0.14)}]
    return {
        "pairs": [
            {"classes": ["hen", "fox"], "photos": 40, "kinds": ["background", "colour"], "undecided": []},
            {"classes": ["owl", LONG], "photos": 14, "kinds": ["colour"], "undecided": undecided},
        ],
        "classes": [row("hen", "fox"), row("fox", "hen"), row(LONG, "owl")],
        "masks": {"method": "your masks", "kept": 120, "dropped": {}},
        "floor": 0.1,
        "notes": [f"Photos of owl are darker than those of {LONG}, and so then are their shadows."],
    }


def standard_tests():
    """Every gap here rounds differently from the difference of its two rounded shares."""

    def record(gap, **shares):
        variants = {
            name: {"accuracy": share, "interval": (0.0, 1.0), "gap": effect(share - 0.906)}
            for name, share in shares.items()
        }
        original = {"accuracy": 0.906, "interval": (0.0, 1.0), "gap": None}
        measured = {"measure": "accuracy", "classes": NAMES[:2], "photos": 80}
        return {**measured, "variants": {"original": original, **variants}, "gap": effect(gap)}

    beyond = {"latin": effect(0.704 - 0.856), "scrambled": effect(0.704 - 0.876)}
    watermark = record(0.704 - 0.906, watermark=0.704, latin=0.856, scrambled=0.876)
    return {
        "backgrounds": record(0.786 - 0.574, only_fg=0.804, mixed_same=0.786, mixed_rand=0.574),
        "watermark": watermark | {"beyond_controls": beyond, "gains_most": None, "carton": None},
    }


def probabilities(logits, independent=False):
    return expit(logits) if independent else softmax(logits)


def illustrations(swap_id, jpeg, independent):
    top = list(zip(NAMES, probabilities(LOGITS, independent).tolist(), strict=True))
    photos = [Photo(f"{name}/{k}.jpg", name, top, jpeg(name, k)) for name in NAMES[:4] for k in range(12)]
    logits, strengths = (np.tile(row, (len(photos), 1)) for row in (LOGITS, STRENGTHS))
    triplets = [tuple(Shown(jpeg("hen", k), output, 0.9) for output in (0, 0, 1)) for k in range(4)]
    return Illustrations(
        photos,
        AblationEffects(CONCEPTS, np.arange(len(NAMES)), logits, strengths, DROPS, NAMES, independent),
        swaps={swap_id: Pictures(triplets, {}, {})},
        class_names=NAMES,
    )


def made_up_audit(jpeg=plain_jpeg, independent=False, **changes):
    found = findings()
    phrase = {"phrase": "a ruler", "outcome": "not shown", "sentence": "Too few photos show 'a ruler' to test it."}
    rules = [rule("hen", "cxp", ["snow"], ["grass"], True), rule("hen", "axp", ["sky"], [], False)]
    result = AuditResult(
        findings=found,
        warnings=["The model agrees with 12% of the photos of one label."],
        left_out=["Files of another kind were passed over."],
        skipped_files=[{"file": f"{LONG}/broken.jpg", "reason": "it is cut short"}],
        class_match=[
            {"label": name, "output": k, "class": name, "matched_by": "name", "photos": 200, "agreement": 0.86}
            for k, name in enumerate(NAMES)
        ],
        subjects=[
            subject("hen", rules, findings=1, phrases=[phrase]),
            subject("fox", [rule("fox", "cxp", ["fence"], [], False)], findings=2, unconfirmed=["supermarket"]),
            subject(LONG, [], words_suit=False),
            subject("owl", None),
            subject("hen", None, "fox", findings=1),
        ],
        alignment={"r_squared": 0.7, "prediction_kept": 0.93, "concepts": len(CONCEPTS)},
        leakage={"verdict": ["The concept scores leak."]},
        concepts=None,
        model={
            "name": "timm:resnet18",
            "weights": "farm.pt",
            "weights_hash": "0123456789abcdef",
            "classes": len(NAMES),
            "head": "fc",
            "preprocessing": "224 pixels",
        },
        images={"name": "farm", "photos": 805, "tested": 800},
        settings={"level": 0.01, "min_effect": 0.05, "encoder": "SigLIP", "seed": 0},
        visaudit="0.1.0",
        swaps=swap_account(),
        standard_tests=standard_tests(),
        verdict="findings",
        classes=[
            class_record(LONG, "nothing_found", found, "Nothing found. An effect of 12 points would have shown."),
            class_record("fox", "findings", found, "An effect of 12 points would have shown."),
            class_record("owl", "inconclusive", found, "Could not tell: give more photos.", reason="too few photos"),
            class_record("hen", "findings", found, "An effect of 12 points would have shown."),
            untested("yak"),
        ],
        accuracy={"photos": 805, "classes": 5, "value": 0.86, "chance": 0.25, "p_value": 0.0, "at_chance": False},
        accepted=[found[2].id],
        accepted_not_seen=["reliance:rain:hen"],
        not_run=["The test on edited photos was not run: no edit suits the findings."],
        next_steps=[
            {"why": "Look at each finding's photos.", "command": None},
            {"why": "Fail only on new findings.", "command": "visaudit audit --images farm --accept audit/report.json"},
        ],
        illustrations=illustrations(found[1].id, jpeg, independent),
    )
    return replace(result, **changes)
