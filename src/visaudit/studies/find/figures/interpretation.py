"""What was found of a user's function, in plain words."""

from visaudit.errors import on_one_line
from visaudit.studies.find.method.own import Interpretation
from visaudit.studies.find.method.results import PASS_BELOW


def interpretation_sentences(result: Interpretation) -> list[str]:
    lines = [result.description, f"Code: {result.code}" * bool(result.code)]
    if result.failure:
        lines.append(f"No answer that can be checked: {result.failure}.")
    elif (error := result.check.get("scale_free_error")) is not None:
        judged = "It holds" if error < PASS_BELOW else "It does not hold, or noise hides it"
        lines.append(f"{judged}: on fresh inputs it leaves {error:.1%} of the variance. A constant leaves 100%.")
    elif "nmse" in result.check:
        lines.append(f"On fresh inputs the function is constant, and the NMSE is {result.check['nmse']:.2g}.")
    elif "exact_match" in result.check:
        lines.append(f"On fresh inputs it matches {result.check['exact_match']:.0%} of the outputs.")
    return [on_one_line(line) for line in lines if line]
