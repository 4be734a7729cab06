"""The real SDKs, against a server on loopback."""

import json
import re

import loopback
import numpy as np
import pytest

from visaudit.agents.connection import NoKeyError
from visaudit.agents.providers import LanguageModel
from visaudit.agents.replay import ReplyCache
from visaudit.errors import InputError
from visaudit.studies.explain.method.relevance import judge_by_language_model, judge_by_similarity

WORDS = ["Snow", *(f"word {number}" for number in range(250))]


def judgement(request):
    """Calls a word relevant if it is Snow or ends in 7."""
    words = json.loads(re.search(r"Words: (.*)", request["messages"][0]["content"][0]["text"])[1])
    return {"text": f"```json\n{json.dumps([w.lower() for w in words if w.endswith(('7', 'Snow'))])}\n```"}


@pytest.fixture(params=["anthropic", "openai"])
def service(request, monkeypatch):
    with loopback.service(request.param, monkeypatch, judgement) as state:
        model = LanguageModel(f"{request.param}:some-model", ReplyCache())
        state.judge = lambda words=WORDS: judge_by_language_model(model, words, ["husky", "wolf"])
        yield state


def test_words_are_judged_200_at_a_time_and_replayed_without_a_key(service, monkeypatch):
    service.script.append({"status": 429})
    relevant = service.judge()
    assert relevant.tolist() == [word.endswith(("7", "Snow")) for word in WORDS]
    assert len(service.requests) == 3
    assert '"husky" or "wolf"' in service.requests[0]["messages"][0]["content"][0]["text"]
    monkeypatch.delenv(service.variable)
    monkeypatch.delenv(service.variable.replace("API_KEY", "BASE_URL"))
    assert service.judge(WORDS[::-1]).tolist() == relevant[::-1].tolist()
    with pytest.raises(NoKeyError, match=service.variable):
        service.judge(["new"])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 401}, "did not answer"),
        ({"stop": "truncated"}, "stopped early"),
        ({"text": "No."}, "not a JSON array"),
    ],
)
def test_a_bad_reply_is_named_and_not_kept(service, fault, message):
    service.script.append(fault)
    with pytest.raises(InputError, match=message) as caught:
        service.judge()
    assert loopback.KEY not in str(caught.value)
    assert service.judge().any()


def test_similarity_picks_the_words_near_either_class():
    assert np.flatnonzero(judge_by_similarity(np.eye(8), np.eye(8)[[2, 5]])).tolist() == [2, 5]
