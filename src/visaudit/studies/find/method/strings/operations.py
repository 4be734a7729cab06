"""The operations that string functions, and answers about them, are made of."""

from collections.abc import Callable
from itertools import groupby
from string import ascii_lowercase, ascii_uppercase, digits, punctuation
from typing import Literal, NamedTuple

Parameter = Literal["count", "shift", "character", "target", "text", "key"]

_VOWELS = "aeiouAEIOU"
_CONSONANTS = "".join(letter for letter in ascii_lowercase + ascii_uppercase if letter not in _VOWELS)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()


class Operation(NamedTuple):
    """One step of a string function. `words` describes it, with a slot for each parameter."""

    group: str
    words: str
    apply: Callable[..., str]
    parameters: tuple[Parameter, ...]


def spelt(number: int) -> str:
    """Spell a number out in English."""
    if number >= 100:
        return f"{spelt(number // 100)} hundred" + (f" and {spelt(number % 100)}" if number % 100 else "")
    if number < 20:
        return _SMALL[number]
    return _TENS[number // 10 - 2] + (f"-{_SMALL[number % 10]}" if number % 10 else "")


def _only(s: str, kept: str) -> str:
    return "".join([c for c in s if c in kept])


def _mapped(s: str, chosen: str, change: Callable[[str], str]) -> str:
    return "".join([change(c) if c in chosen else c for c in s])


def _without(s: str, dropped: str) -> str:
    return "".join([c for c in s if c not in dropped])


def _cipher(key: str) -> dict[int, int]:
    return str.maketrans(ascii_lowercase + ascii_uppercase, key + key.upper())


_SHIFTS = [_cipher(ascii_lowercase[by:] + ascii_lowercase[:by]) for by in range(26)]
_ATBASH, _NEXT_VOWEL = _cipher(ascii_lowercase[::-1]), str.maketrans(_VOWELS, "eiouaEIOUA")


def _shift(s: str, by: int) -> str:
    return s.translate(_SHIFTS[by % 26])


def _halves(change: Callable[[str, str], str]) -> Callable[[str], str]:
    return lambda s: change(s[: len(s) // 2], s[len(s) // 2 :])


def _rotate(s: str, by: int) -> str:
    return s[by % len(s) :] + s[: by % len(s)] if s else s


def _reverse_vowels(s: str) -> str:
    vowels = list(_only(s, _VOWELS))
    return _mapped(s, _VOWELS, lambda _: vowels.pop())


def _table(**groups: dict[str, tuple[str, Callable[..., str], *tuple[Parameter, ...]]]) -> dict[str, Operation]:
    return {
        name: Operation(group, row[0], row[1], row[2:]) for group, rows in groups.items() for name, row in rows.items()
    }


# Plainer operations come first, since the first of several equivalent programs is the one reported.
KNOWN = _table(
    case={
        "lower": ("makes it lowercase", str.lower),
        "upper": ("makes it uppercase", str.upper),
        "swap_case": ("swaps the case of each letter", str.swapcase),
        "capitalize": ("makes the first character uppercase and the rest lowercase", str.capitalize),
        "title": ("capitalises each word", str.title),
        "upper_first": ("makes the first character uppercase", lambda s: s[:1].upper() + s[1:]),
        "lower_first": ("makes the first character lowercase", lambda s: s[:1].lower() + s[1:]),
        "upper_last": ("makes the last character uppercase", lambda s: s[:-1] + s[-1:].upper()),
        "upper_vowels": ("makes the vowels uppercase", lambda s: _mapped(s, _VOWELS, str.upper)),
        "alternate_case": (
            "alternates uppercase and lowercase",
            lambda s: "".join([c.lower() if n % 2 else c.upper() for n, c in enumerate(s)]),
        ),
    },
    order={
        "reverse": ("reverses it", lambda s: s[::-1]),
        "reverse_words": ("reverses the order of the words", lambda s: " ".join(s.split(" ")[::-1])),
        "reverse_each_word": ("reverses each word", lambda s: " ".join([word[::-1] for word in s.split(" ")])),
        "reverse_first_half": ("reverses the first half", _halves(lambda first, second: first[::-1] + second)),
        "reverse_second_half": ("reverses the second half", _halves(lambda first, second: first + second[::-1])),
        "sort": ("sorts the characters", lambda s: "".join(sorted(s))),
        "rotate_left": ("moves the first {} characters to the end", _rotate, "count"),
        "rotate_right": ("moves the last {} characters to the start", lambda s, by: _rotate(s, -by), "count"),
    },
    removal={
        "strip": ("strips spaces and punctuation from both ends", lambda s: s.strip(" " + punctuation)),
        "remove_spaces": ("removes the spaces", lambda s: s.replace(" ", "")),
        "remove_vowels": ("removes the vowels", lambda s: _without(s, _VOWELS)),
        "remove_consonants": ("removes the consonants", lambda s: _without(s, _CONSONANTS)),
        "remove_digits": ("removes the digits", lambda s: _without(s, digits)),
        "remove_punctuation": ("removes the punctuation", lambda s: _without(s, punctuation)),
        "drop_first": ("drops the first {} characters", lambda s, count: s[count:], "count"),
        "drop_last": ("drops the last {} characters", lambda s, count: s[: max(0, len(s) - count)], "count"),
        "remove": ("removes every {}", lambda s, old: s.replace(old, ""), "target"),
        "deduplicate": ("keeps only the first of each character", lambda s: "".join(dict.fromkeys(s))),
        "squeeze": ("collapses runs of one character", lambda s: "".join([c for c, _ in groupby(s)])),
        "drop_repeated": ("keeps the characters that occur once", lambda s: "".join([c for c in s if s.count(c) == 1])),
    },
    extraction={
        "first": ("keeps the first {} characters", lambda s, count: s[:count], "count"),
        "last": ("keeps the last {} characters", lambda s, count: s[max(0, len(s) - count) :], "count"),
        "middle": ("keeps the middle character", _halves(lambda _, second: second[:1])),
        "ends": ("keeps the first and last characters", lambda s: s[:1] + s[-1:]),
        "first_half": ("keeps the first half", _halves(lambda first, _: first)),
        "second_half": ("keeps the second half", _halves(lambda _, second: second)),
        "odd_places": ("keeps every other character, from the first", lambda s: s[::2]),
        "even_places": ("keeps every other character, from the second", lambda s: s[1::2]),
        "keep_letters": ("keeps only the letters", lambda s: _only(s, _VOWELS + _CONSONANTS)),
        "keep_vowels": ("keeps only the vowels", lambda s: _only(s, _VOWELS)),
        "first_word": ("keeps the first word", lambda s: "".join(s.split()[:1])),
        "last_word": ("keeps the last word", lambda s: "".join(s.split()[-1:])),
        "initials": ("keeps the first character of each word", lambda s: "".join([word[0] for word in s.split()])),
    },
    counting={
        "count_characters": ("spells out the number of characters", lambda s: spelt(len(s))),
        "count_vowels": ("spells out the number of vowels", lambda s: spelt(len(_only(s, _VOWELS)))),
        "count_consonants": ("spells out the number of consonants", lambda s: spelt(len(_only(s, _CONSONANTS)))),
        "count_capitals": ("spells out the number of capitals", lambda s: spelt(len(_only(s, ascii_uppercase)))),
        "count_words": ("spells out the number of words", lambda s: spelt(len(s.split()))),
        "count_distinct": ("spells out the number of distinct characters", lambda s: spelt(len(set(s)))),
    },
    swapping={
        "swap_ends": ("swaps the first and last characters", lambda s: s[-1] + s[1:-1] + s[0] if s[1:] else s),
        "swap_halves": ("swaps the two halves", _halves(lambda first, second: second + first)),
        "swap_first_two": ("swaps the first two characters", lambda s: s[:2][::-1] + s[2:]),
        "swap_last_two": ("swaps the last two characters", lambda s: s[:-2] + s[-2:][::-1]),
        "swap_pairs": (
            "swaps the characters of each pair",
            lambda s: "".join([s[n : n + 2][::-1] for n in range(0, len(s), 2)]),
        ),
    },
    duplication={
        "duplicate": ("writes it twice", lambda s: s + s),
        "mirror": ("appends its reverse", lambda s: s + s[::-1]),
        "double_characters": ("doubles each character", lambda s: "".join([c + c for c in s])),
        "double_first": ("doubles the first character", lambda s: s[:1] + s),
        "double_last": ("doubles the last character", lambda s: s + s[-1:]),
        "double_vowels": ("doubles each vowel", lambda s: _mapped(s, _VOWELS, lambda c: c + c)),
    },
    insertion={
        "append": ("appends {}", lambda s, text: s + text, "text"),
        "prepend": ("puts {} in front", lambda s, text: text + s, "text"),
        "insert": ("inserts {1} after {0} characters", lambda s, at, new: s[:at] + new + s[at:], "count", "character"),
        "insert_middle": (
            "inserts {} in the middle",
            lambda s, new: s[: len(s) // 2] + new + s[len(s) // 2 :],
            "character",
        ),
        "separate": ("puts {} between the characters", lambda s, new: new.join(s), "character"),
    },
    replacement={
        "replace": ("replaces every {} with {}", lambda s, old, new: s.replace(old, new), "target", "character"),
        "replace_first": ("replaces the first character with {}", lambda s, new: s and new + s[1:], "character"),
        "replace_last": ("replaces the last character with {}", lambda s, new: s and s[:-1] + new, "character"),
        "replace_vowels": (
            "replaces each vowel with {}",
            lambda s, new: _mapped(s, _VOWELS, lambda _: new),
            "character",
        ),
        "replace_consonants": (
            "replaces each consonant with {}",
            lambda s, new: _mapped(s, _CONSONANTS, lambda _: new),
            "character",
        ),
        "next_vowel": ("replaces each vowel with the next", lambda s: s.translate(_NEXT_VOWEL)),
    },
    cipher={
        "shift": ("shifts each letter {} places along the alphabet", _shift, "shift"),
        "shift_first": ("shifts the first letter {} places on", lambda s, by: _shift(s[:1], by) + s[1:], "count"),
        "shift_last": ("shifts the last letter {} places on", lambda s, by: s[:-1] + _shift(s[-1:], by), "count"),
        "atbash": ("mirrors the alphabet, so that a is z", lambda s: s.translate(_ATBASH)),
        "substitute": (
            "replaces the lowercase letters a to z with those of {}",
            lambda s, key: s.translate(str.maketrans(ascii_lowercase, key)),
            "key",
        ),
    },
)

# Answers may use these, but the default interpreter never tries them.
WITHHELD = _table(
    withheld={
        "sort_words": ("sorts the words", lambda s: " ".join(sorted(s.split(" ")))),
        "longest_word": ("keeps the longest word", lambda s: max(s.split(" "), key=len)),
        "rotate_words": (
            "moves each word's first character to its end",
            lambda s: " ".join([_rotate(word, 1) for word in s.split(" ")]),
        ),
        "every_third": ("keeps every third character, from the first", lambda s: s[::3]),
        "unzip": ("puts the characters in odd places before the rest", lambda s: s[::2] + s[1::2]),
        "vowels_first": ("moves the vowels to the front", lambda s: _only(s, _VOWELS) + _without(s, _VOWELS)),
        "reverse_vowels": ("reverses the order of the vowels", _reverse_vowels),
        "run_lengths": (
            "writes each run as its character and its length",
            lambda s: "".join([f"{c}{len(list(run))}" for c, run in groupby(s)]),
        ),
        "number_letters": (
            "replaces each lowercase letter with its place in the alphabet",
            lambda s: _mapped(s, ascii_lowercase, lambda c: str(ascii_lowercase.index(c) + 1)),
        ),
        "rising_shift": (
            "shifts each letter by the number of characters before it",
            lambda s: "".join([_shift(c, n) for n, c in enumerate(s)]),
        ),
    }
)
OPERATIONS = KNOWN | WITHHELD
