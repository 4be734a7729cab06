import pytest
from hypothesis import given
from hypothesis import strategies as st

from visaudit import interpret
from visaudit.studies.find.method.benchmark import evaluate
from visaudit.studies.find.method.functions import exact_match
from visaudit.studies.find.method.probe import Answer
from visaudit.studies.find.method.strings.functions import generate_strings
from visaudit.studies.find.method.strings.operations import KNOWN, WITHHELD
from visaudit.studies.find.method.strings.programs import code_of, parse_program, run
from visaudit.studies.find.settings import FindPart

FUNCTIONS = generate_strings(60, 0)


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("append(reverse(s), 'ab')", "DLROW olleHab"),
        ("reverse(append(s, 'ab'))", "baDLROW olleH"),
        ("shift(s, 13)", "Uryyb JBEYQ"),
        ("count_vowels(s)", "three"),
        ("deduplicate(lower(s))", "helo wrd"),
        ("insert(swap_ends(s), 2, '-')", "De-llo WORLH"),
    ],
)
def test_a_program_does_what_it_says(code, output):
    assert run(parse_program(code), "Hello WORLD") == output


def test_there_are_as_many_operations_as_published_and_no_two_functions_behave_alike():
    texts = [text for function in FUNCTIONS for text in function.tests]
    assert len(KNOWN) >= 67 and not KNOWN.keys() & WITHHELD.keys()
    assert len({tuple(run(function.program, text) for text in texts) for function in FUNCTIONS}) == len(FUNCTIONS)
    assert {len(function.program) for function in FUNCTIONS} == {1, 2} and generate_strings(9, 0) == FUNCTIONS[:9]


@given(st.sampled_from(FUNCTIONS), st.text(max_size=30))
def test_a_programs_code_reads_back_as_it_on_any_text(function, text):
    assert run(parse_program(code_of(function.program)), text) == run(function.program, text)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("s[::-1]", "not operations nested"),
        ("eval(s)", "'eval' is not an operation"),
        ("append(s, open('made', 'w'))", "append takes"),
        ("separate(separate(separate(s, 'aaaaaaaaaaaaaaaaaaaa'), 'bbbbbbbbbbbbbbbbbbbb'), 'cccccccccccc')", "grows"),
    ],
)
def test_other_code_fails_with_its_reason(code, reason):
    scores = exact_match(Answer("", code), ["hello"], ["olleh"])
    assert scores["exact_match"] == 0 and reason in scores["failure"]


def test_the_search_matches_unseen_inputs_and_the_control_does_not():
    attempts = [evaluate(function, FindPart(family="strings"), 0) for function in FUNCTIONS[:4]]
    assert [found.exact_match for found, _ in attempts] == [1] * 4
    assert sum(control.exact_match for _, control in attempts) < 1 and attempts[0][0].queries <= 200


def test_it_says_so_when_no_program_fits():
    found = interpret(lambda text: text.encode().hex(), "strings")
    assert found.description.startswith("No program") and found.check["exact_match"] == 0
