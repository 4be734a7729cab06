import numpy as np
import pytest
import torch
import transformers

from visaudit.models.language_models import LocalLanguageModel, SentenceEncoder
from visaudit.store.cache import VectorCache
from visaudit.studies.find.method.neurons.boxes import asked_entity, asked_relation
from visaudit.studies.find.method.neurons.functions import generate_entities, generate_relations, true_description
from visaudit.studies.find.method.neurons.interpreter import interpret_entity, interpret_relation
from visaudit.studies.find.method.neurons.lexicon import kinds, topics
from visaudit.studies.find.method.probe import Answer, Probe
from visaudit.studies.find.method.record_types import NeuronRecord, Trial
from visaudit.studies.find.method.trials import accuracy, language_judge

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "yes", "no", "red", "car", "snow"]


def test_the_search_names_the_topics_of_a_neuron_that_never_errs_without_seeing_a_test_word():
    for record in generate_entities(12, 0):
        related = {word for topic in topics() if topic.name in record.concepts for word in topic.known}
        probe = Probe(lambda words, related=related: [float(word in related) for word in words], 200)
        description = interpret_entity(probe).description
        assert all(concept in description for concept in record.concepts)
        assert not {query.input for query in probe.observations} & {
            word for trial in record.trials for word in trial.inputs
        }
    assert interpret_entity(Probe(lambda words: [0.5] * len(words), 200)).description.startswith("No word")


def test_the_search_names_a_relation_and_what_it_leaves_out():
    for record in generate_relations(12, 0):
        kind = next(kind for kind in kinds() if kind.name == record.concepts[0])
        gives = next(name for name in kind.attributes if kind.giving(name) == record.concepts[1])
        outputs = {
            thing: facts[gives]
            for thing, facts in kind.known.items()
            if record.exception not in [f"the {name} of the input is {value}" for name, value in facts.items()]
        }
        found = interpret_relation(
            Probe(lambda words, table=outputs: [table.get(word, "undefined") for word in words], 200)
        )
        assert found.description.startswith(true_description(record, relation=True).partition(",")[0].rstrip("."))
        assert ("unless" in found.description) == bool(record.exception)


def test_a_neuron_is_what_its_language_model_says():
    class LanguageModel:
        def agreement(self, questions):
            agreed = [("Peru", "a country"), ("Mali", "a country"), ("Mali", "Africa"), ("oak", "trees")]
            return [0.9 if any(a in question and b in question for a, b in agreed) else 0.2 for question in questions]

        def complete(self, questions):
            return [" Lima" if "Peru" in question else "Bamako" for question in questions]

    capital = NeuronRecord("f", ("a country", "its capital"), "it is in Africa", (), ())
    assert asked_relation(capital, LanguageModel())(["oak", "Peru", "Mali"]) == ["undefined", "Lima", "undefined"]
    assert asked_entity(capital._replace(concepts=("trees", "Africa")), LanguageModel())(["oak", "Peru", "Mali"]) == [
        0.9,
        0.2,
        0.9,
    ]


def test_a_judge_with_no_opinion_scores_chance():
    trials = [Trial(("a", "b", "c"), (), correct) for correct in (0, 2, 2)]
    for reply, expected in (("I cannot tell.", 1 / 3), ("3", 2 / 3), ("Option 2.", 0)):
        judge = language_judge(lambda questions, reply=reply: [reply] * len(questions))
        assert accuracy(trials, judge(Answer("words"), trials)) == pytest.approx(expected)


def saved(model, folder):
    tokenizer = transformers.BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)})
    model.eval().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return lambda text: tokenizer(text, return_tensors="pt")["input_ids"]


@torch.no_grad()
def test_local_models_give_what_each_text_alone_would(tmp_path):
    torch.manual_seed(0)
    texts, size = ["red", "red car snow"], {"vocab_size": len(WORDS), "pad_token_id": 0}
    bert = transformers.BertModel(
        transformers.BertConfig(
            hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, **size
        )
    )
    tokens = saved(bert, tmp_path / "bert")
    snow, *others = (bert(tokens(text)).last_hidden_state.mean(dim=1) for text in ["snow", *texts])
    found = SentenceEncoder(str(tmp_path / "bert"), VectorCache()).similarities("snow", texts)
    np.testing.assert_allclose(found, [torch.cosine_similarity(snow, vector).item() for vector in others], atol=1e-5)

    gpt = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2, bos_token_id=2, eos_token_id=1, **size)
    )
    tokens = saved(gpt, tmp_path / "gpt")
    expected = [gpt(tokens(text)).logits[0, -1, 4:6].softmax(0)[0].item() for text in texts]
    np.testing.assert_allclose(
        LocalLanguageModel(str(tmp_path / "gpt"), VectorCache()).agreement(texts), expected, atol=1e-5
    )
