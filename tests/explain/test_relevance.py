"""The real SDKs, against a server on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from visaudit.agents.providers import LanguageModel, NoKeyError
from visaudit.errors import InputError
from visaudit.explain.relevance import judge_by_language_model, judge_by_similarity
from visaudit.store.replies import ReplyCache

KEY = "dummy-key-123"
WORDS = ["Snow", *(f"word {number}" for number in range(250))]


@pytest.fixture(params=["anthropic", "openai"])
def service(request, monkeypatch):
    """Calls a word relevant if it is Snow or ends in 7, unless `faults` holds something else to do first."""
    state = SimpleNamespace(prompts=[], faults=[], variable=f"{request.param.upper()}_API_KEY")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
            state.prompts.append(prompt)
            words = json.loads(re.search(r"Words: (.*)", prompt)[1])
            fault = state.faults.pop(0) if state.faults else {}
            text = fault.get(
                "text", f"```json\n{json.dumps([w.lower() for w in words if w.endswith(('7', 'Snow'))])}\n```"
            )
            if "status" in fault:
                body = {"error": {"message": f"refused {KEY}"}}
            elif request.param == "anthropic":
                body = {"content": [{"type": "text", "text": text}], "stop_reason": fault.get("stop", "end_turn")}
            else:
                body = {"choices": [{"message": {"content": text}, "finish_reason": fault.get("stop", "stop")}]}
            self.send_response(fault.get("status", 200))
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(f"{request.param.upper()}_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(state.variable, KEY)
        model = LanguageModel(f"{request.param}:some-model", ReplyCache())
        state.judge = lambda words=WORDS: judge_by_language_model(model, words, ["husky", "wolf"])
        yield state
        server.shutdown()


def test_words_are_judged_200_at_a_time_and_replayed_without_a_key(service, monkeypatch):
    service.faults.append({"status": 429})
    relevant = service.judge()
    assert relevant.tolist() == [word.endswith(("7", "Snow")) for word in WORDS]
    assert len(service.prompts) == 3
    assert '"husky" or "wolf"' in service.prompts[0]
    monkeypatch.delenv(service.variable)
    assert service.judge(WORDS[::-1]).tolist() == relevant[::-1].tolist()
    with pytest.raises(NoKeyError, match=service.variable):
        service.judge(["new"])


@pytest.mark.parametrize(
    ("fault", "message"),
    [({"status": 401}, "did not answer"), ({"stop": "length"}, "stopped early"), ({"text": "No."}, "not a JSON array")],
)
def test_a_bad_reply_is_named_and_not_kept(service, fault, message):
    service.faults.append(fault)
    with pytest.raises(InputError, match=message) as caught:
        service.judge()
    assert KEY not in str(caught.value)
    assert service.judge().any()


def test_similarity_picks_the_words_near_either_class():
    assert np.flatnonzero(judge_by_similarity(np.eye(8), np.eye(8)[[2, 5]])).tolist() == [2, 5]
