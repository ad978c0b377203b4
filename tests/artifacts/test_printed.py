from ari_paper.ara.printed import PrintedPaper
from tests.paper.studies import invented_run, on_disk


def table(caption, row):
    return rf"\begin{{table}}{caption}\begin{{tabular}}{{ll}}a & b \\ {row}\end{{tabular}}\end{{table}}"


def test_a_continued_table_keeps_its_number_and_all_its_rows(tmp_path):
    run = invented_run(on_disk(tmp_path))
    tables = [
        table(r"\caption{Long}", "1 & 2"),
        table(r"\addtocounter{table}{-1}\caption{Continued.}", "3 & 4"),
        table(r"\caption{Next}", "5 & 6"),
        table(r"\setcounter{table}{8}\caption{Last}", "7 & 8"),
    ]
    run.file("full_paper.tex").write_text(r"\begin{document}" + "\n".join(tables) + r"\end{document}")
    assert [(one.number, one.caption, one.rows[1:]) for one in PrintedPaper(run).tables()] == [
        (1, "Long", [["1", "2"], ["3", "4"]]),
        (2, "Next", [["5", "6"]]),
        (9, "Last", [["7", "8"]]),
    ]
