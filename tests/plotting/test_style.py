import pandas as pd

from visaudit.plotting.style import figure


def test_names_stay_text_and_a_redrawn_figure_is_identical(tmp_path):
    numbers = pd.DataFrame({"name": ["=1+1", r"$\nonsense$"], "value": [-1.0, 2 / 3]})
    for name in ("first", "second"):
        with figure(tmp_path, name, numbers, title="Title", note="Note", size=(3, 2)) as drawing:
            drawing.subplots().bar(numbers["name"], numbers["value"])
    assert (tmp_path / "first.csv").read_text() == "name,value\n'=1+1,-1\n$\\nonsense$,0.6667\n"
    for suffix in ("png", "pdf"):
        assert (tmp_path / f"first.{suffix}").read_bytes() == (tmp_path / f"second.{suffix}").read_bytes()
