import pandas as pd

from visaudit.plotting.tables import write_for_papers


def test_names_stay_text_in_markdown_and_latex(tmp_path):
    write_for_papers(tmp_path, "table", pd.DataFrame({"the_name": ["\\input{a}|<b> 5%"], "share": [1 / 3]}))
    assert (tmp_path / "table.md").read_text().splitlines()[2] == r"| \\input{a}\|\<b\> 5% | 0.333 |"
    assert r"\textbackslash{}input\{a\}$|$$<$b$>$ 5\% & 0.333 \\" in (tmp_path / "table.tex").read_text()
