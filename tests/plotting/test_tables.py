import pandas as pd

from visaudit.plotting.tables import write_for_papers


def test_names_stay_text_in_markdown_and_latex():
    files = {}
    write_for_papers(files, "table", pd.DataFrame({"the_name": ["\\input{a}|<b> 5%"], "share": [1 / 3]}))
    assert files["table.md"].decode().splitlines()[2] == r"| \\input{a}\|\<b\> 5% | 0.333 |"
    assert r"\textbackslash{}input\{a\}$|$$<$b$>$ 5\% & 0.333 \\" in files["table.tex"].decode()
