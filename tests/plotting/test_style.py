import pandas as pd

from visaudit.plotting.style import figure


def test_names_stay_text_and_a_redrawn_figure_is_identical():
    files = {}
    numbers = pd.DataFrame({"name": ["=1+1", r"$\nonsense$"], "value": [-1.0, 2 / 3]})
    for name in ("first", "second"):
        with figure(files, name, numbers, title="Title", note="Note", size=(3, 2)) as drawing:
            drawing.subplots().bar(numbers["name"], numbers["value"])
    assert files["first.csv"].decode() == "name,value\n'=1+1,-1\n$\\nonsense$,0.6667\n"
    for suffix in ("png", "pdf"):
        assert files[f"first.{suffix}"] == files[f"second.{suffix}"]
