"""Kinds of sentence, true and false.

The run: latency_ms is 30.0, 12.5 and 33.0; rate 17.25, 41.4 and 15.7; accuracy 0.884, 0.931 and 0.853; threads are
4; tile is 1, 8 and 64.
"""

import pytest

from ari_evaluator.gate.check import check_paper
from tests.support.gate import DATA, STRICT, change, check, errors, sample_evidence, value

RATE, LATENCY, PLAIN_LATENCY = value("rate", 2), value("latency_ms", 2), value("latency_ms", 1)
ACCURACY, ERROR, OPS, LOG_PROB = value("accuracy", 2), value("max_err", 1), value("ops", 2), value("log_prob", 1)
SPEEDUP, SAVING = change("relative_speedup", "latency_ms"), change("relative_reduction_percent", "latency_ms")
GROWTH, LOSS = change("relative_increase_percent", "rate"), change("relative_increase_percent", "latency_ms", 1, 3)
FALL, GAP = change("relative_increase_percent", "latency_ms"), change("absolute_difference", "latency_ms")


def table(*rows):
    return (
        "\\begin{table}[t]\\centering\\begin{tabular}{lp{2.5cm}r}\\toprule\n"
        + "\n".join(rows)
        + "\n\\end{tabular}\\end{table}"
    )


TRUE = [
    # precision
    RATE + "It sustains 41 GB/s.",
    RATE + "It sustains 41.40 GB/s.",
    value("rate", 1) + "It sustains 17.3 GB/s.",
    OPS + "It completes about 31,000 operations.",
    RATE + "It sustains more than 40 GB/s.",
    ERROR + r"The error stays below $10^{-8}$.",
    # notation
    OPS + r"It completes 31\,200 operations.",
    OPS + r"It completes \num{31200} operations.",
    OPS + r"It completes $31{,}200$ operations.",
    OPS + "It completes 31.2k operations.",
    OPS + "It completes 31.2 thousand operations.",
    OPS + r"It completes $3.12 \cdot 10^4$ operations.",
    ERROR + r"The largest error is \num{3.2e-9}.",
    ERROR + r"The largest error is 3.2$\times$10$^{-9}$.",
    ERROR + r"The largest error is 3.2\texttimes10\textsuperscript{-9}.",
    ERROR + "The largest error is 3.2×10⁻⁹.",
    LOG_PROB + "Its log-probability is −2.5.",
    LOG_PROB + "Its log-probability is --2.5.",
    LOG_PROB + "Its log-probability is $-$2.5.",
    LOG_PROB + r"Its log-probability is \num{-2.5}.",
    RATE + r"It sustains \qty[per-mode=symbol]{41.4}{\giga\byte\per\second}.",
    RATE + r"It sustains $\mathbf{41.4}\,\mathrm{GB/s}$.",
    ACCURACY + "Accuracy is .931.",
    # units
    LATENCY + r"One call takes \SI{12.5}{\milli\second}.",
    LATENCY + "One call takes 0.0125 s.",
    LATENCY + r"One call takes 12{,}500\,$\mu$s.",
    LATENCY + "One call takes 12.5ms.",
    ACCURACY + r"Accuracy is 93.1\%.",
    change("absolute_difference", "accuracy") + "Accuracy rises by 4.7 percentage points.",
    change("ratio_percent", "latency_ms") + r"It takes 41.7\% of the time.",
    # binding
    "It sustains 41.4 GB/s. " + RATE,
    "It sustains\n41.4\\,GB/s" + RATE + ", which is good.",
    "On this input " + RATE + "it sustains 41.4 GB/s.",
    RATE + r"With 4 threads and $8\times8$ tiles it sustains 41.4 GB/s.",
    RATE + "As Fig. 2 shows, on\nthe same input, and\nwith no other change,\nthe tiled kernel\nsustains 41.4 GB/s.",
    RATE + "Tiling helps. It sustains 41.4 GB/s.",
    RATE + LATENCY + "One call takes 12.5 ms, at 41.4 GB/s.",
    PLAIN_LATENCY + LATENCY + "Latency falls from 30.0 to 12.5 ms.",
    LATENCY + value("latency_ms", 3) + r"Calls take 12.5--33.0\,ms.",
    LATENCY + value("latency_ms", 3) + r"Calls take \SIrange{12.5}{33.0}{ms}.",
    SPEEDUP + r"Latency falls from 30.0 ms to 12.5 ms, a $2.4\times$ speedup.",
    RATE + "It sustains\\footnote{On 4 threads. See below.} 41.4 GB/s.",
    "% CLAIM:C1:NC0\nTiling helps.",
    # repeats
    "We reach 41.4 GB/s.\n\n" + RATE + "It sustains 41.4 GB/s.",
    SAVING + "Latency falls by 58.3\\%.\n\nThat 58.3 percent saving matters.",
    LATENCY + "One call takes 12.5 ms.\n" + table(r"Kernel & Tile & Latency (ms) \\", r"tiled & 8 & 12.5 \\"),
    # direction
    FALL + r"Latency falls by 58.3\%.",
    FALL + r"Latency changes by $-58.3\%$.",
    LOSS + r"Large tiles are 10\% slower.",
    LOSS + r"Larger tiles change latency by $+10\%$.",
    GROWTH + r"Tiling cuts cache misses and raises the rate by 140\%.",
    GROWTH + r"The rate improves by 140\%.",
    GAP + "A call takes 17.5 ms less.",
    SPEEDUP + r"The plain loop is $2.4\times$ slower than the tiled one.",
    SPEEDUP + r"Tiling gives 2.4x lower latency.",
    SPEEDUP + "Tiling is 2.4 times faster.",
    SPEEDUP + "Tiling reduces latency by a factor of 2.4.",
    change("relative_gain", "rate") + r"Tiling cuts the time by $2.4\times$.",
    change("relative_speedup", "latency_ms", 3, 1) + r"Large tiles are $1.1\times$ slower than the plain loop.",
    change("relative_speedup", "latency_ms", 1, 3) + r"Large tiles give a speedup of $0.91\times$.",
    GAP + "Tiling saves 17.5 ms per call.",
    LATENCY + PLAIN_LATENCY + "Latency falls from 30.0 ms to 12.5 ms.",
    # words
    SPEEDUP + "Tiling is more than twice as fast.",
    "We make three contributions, run each twice, and use five-fold cross-validation in double precision.",
    "Doubling the tile size touches half of the rows, in one of two ways.",
    # tables
    table(
        r"Kernel & Threads & Latency (ms) \\ \cmidrule(lr){2-3}",
        r"plain & 4 & 30.0 \\ " + PLAIN_LATENCY,
        LATENCY + r"tiled & 4 & \textbf{12.5} \\[2pt]",
    ),
    table(r"\# & \multicolumn{2}{c}{Tiled} \\", RATE + LATENCY + r"1 & 12.5 & 41.4 \\"),
    table(r"Parameter & Value \\", r"Threads & 4 \\", r"Tile size & 1, 8, 64 \\"),
    # structure
    r"See Sections~2.1 and 3, Tables 1--3, Fig.~4b, Eq.~(5), \S 6, Algorithm 1 and line 12.",
    r"In 2019, Smith and Lee (2018) and others [3, 12] used ResNet-50 on CIFAR-10 with fp32 and an L2 cache.",
    r"We use Python 3.11, GCC 13.2.0 and IEEE 754 doubles on x86\_64, in 2D, with 64-bit indices.",
    r"We (1) tile, (2) measure, and make 3 contributions. See \url{https://example.org/a%20b/95.5}.",
    r"Let $x_1 \in [0, 1]$, $i = 0$ and $c = 2n^3 + \frac{1}{2} n \log_2 n$; then $2 \times n$ and $O(n^{2.37})$.",
    "\\begin{equation}\\label{eq:1} t = \\sum_{i=1}^{n} 2 a_{i,3} / 3 \\end{equation}",
    "\\begin{align} a &= 2x + 1 \\\\ b &= \\frac{3}{4} y \\end{align}",
    r"\vspace{-3.5mm}\includegraphics[width=0.8\linewidth]{fig_1}\hspace*{2em}\vskip 0.3in\textcolor{red!50}{a}",
    "\\begin{lstlisting}\nfor (i = 0; i < 977; i += 2) x = i % 13;\n\\end{lstlisting}",
    "% It sustains 95.5 GB/s.\n\\iffalse It sustains 95.5 GB/s. \\fi",
    r"We give 95\% confidence intervals, and report the 99th percentile.",
    r"For $n \ge 2$ and $i \in \{1, 2, \dots, n\}$, $g = \frac{b-p}{b} \times 100\%$; see Appendix A.2.",
    r"The objective is minimised from $\lambda=0$, and the loss from $\theta_j = 1$.",
    # settings
    RATE + "The tiled kernel (tile size 8, 4 threads) sustains 41.4 GB/s.",
    "We compare 3 configurations, with tile sizes of 1, 8 and 64, on 4 threads.",
    r"Accuracy peaks at a tile size of 8; the best rate is reached with 4 threads and 8x8 tiles.",
    "The tile size is 64, and a 4-thread run uses $2^6$ as its largest tile.",
    "We report the accuracy under 4-fold cross-validation, with 256-bit vectors.",
    # declared settings
    "With these threads, 64% SETTING\n{} of the rows are handled at once.",
    "The search goes on until 8\\,s% SETTING\n{} have passed.",
    "A candidate is dropped if its rate trails the best by more than 4% SETTING\n.",
    "It restarts without a gain above 1% SETTING\n, and the loop is unrolled 4% SETTING\n$\\times$.",
    # Japanese and Chinese
    RATE + "タイル化したカーネルは４スレッドで４１．４ GB/sを達成した。",
    SAVING + "遅延は58.3％削減された。図1と表2、第3節を参照。",
    SPEEDUP + "2024年の手法より2.4倍高速である。",
    FALL + "延迟降低了58.3\\%。",
    OPS + "使用4个线程完成3.12万次操作。",
    LOG_PROB + "対数確率は-2.5である。",
]

WRONG = [
    RATE + "It sustains 41.5 GB/s.",
    RATE + "It sustains 41.43 GB/s.",
    RATE + "It sustains $-41.4$ GB/s.",
    RATE + "It sustains more than 50 GB/s.",
    RATE + r"It is $41.4\times$ faster.",
    RATE + r"It is 41.4\% faster.",
    OPS + "It completes 31,000 operations.",
    OPS + "It completes 31{,}201 operations.",
    OPS + "It completes 31.2 million operations.",
    OPS + "It completes 2000 operations.",
    ERROR + r"The largest error is $3.2\times10^{-10}$.",
    ERROR + r"The largest error is $3.2\times10^{9}$.",
    ERROR + r"The error stays below $10^{-12}$.",
    LOG_PROB + "Its log-probability is 2.5.",
    LATENCY + "One call takes 12.5 s.",
    LATENCY + r"One call takes \SI{12.5}{\micro\second}.",
    LATENCY + "It sustains 12.5 GB/s.",
    RATE + "One call takes 41.4 ms.",
    value("tile", 2) + "One call takes 8 ms.",
    SAVING + r"Accuracy improves by 58.3\%.",
    ACCURACY + r"Accuracy is 0.931\%.",
    ACCURACY + r"Accuracy is 93.2\%.",
    value("residual_norm", 2) + "It reaches an accuracy of 2.2.",
    SPEEDUP + r"Tiling is 2.4\% faster.",
    SAVING + r"Tiling is $58.3\times$ faster.",
    RATE + "It sustains 41.4 GB/s.\n" + value("rate", 3) + "Large tiles sustain 41.4 GB/s.",
    RATE + "It sustains 41.4 GB/s.\n" + RATE + "That is 41.4 TB/s.",
    PLAIN_LATENCY + LATENCY + "The plain loop takes 12.5 ms and the tiled one 30.0 ms.",
    PLAIN_LATENCY + LATENCY + "Latency rises from 30.0 ms to 12.5 ms.",
    RATE + "On the same input,\nthe tiled kernel\nsustains 61.4 GB/s.",
    LOSS + r"Large tiles cut latency by 10\%.",
    LOSS + r"Large tiles are 10\% faster.",
    LOSS + r"Large tiles give a 10\% latency reduction.",
    LOSS + r"Latency improves by about 10\%.",
    SAVING + r"Latency rises by 58.3\%.",
    SAVING + r"Latency falls by $-58.3\%$.",
    FALL + r"Latency changes by 58.3\%.",
    GROWTH + r"The rate is 140\% lower.",
    SPEEDUP + r"Tiling is $2.4\times$ slower than the plain loop.",
    SPEEDUP + "Tiling is five times faster.",
    change("relative_gain", "latency_ms", 1, 3) + r"Large tiles are $1.1\times$ faster.",
    table(r"Kernel & Latency (s) \\", r"tiled & 12.5 \\ " + LATENCY),
    RATE + "６１．４ GB/sを達成した。",
    LOSS + "遅延は10％削減された。",
    LOSS + "延迟降低了10\\%。",
]

UNSUPPORTED = [
    "One call takes 12.5 ms.",
    "One call takes 4 ms.",
    "Latency falls by 8\\%.",
    "Tiling is $4\\times$ faster.",
    "Tiling is 8x faster.",
    "Tiling is 4 times faster.",
    "We see a speedup of 8.",
    "The residual norm is 4.",
    "The accuracy on the test set is 1.",
    "It completes 64 operations.",
    "It completes 2019 operations.",
    "It has 0 errors.",
    "It uses 64 MB.",
    "The loss converges in 64 epochs.",
    "The rates are [95, 97].",
    "Tiling gives $\\times 7.9$.",
    "With 4 threads it is 4\\% faster.",
    "Each tile saves 8\\%.",
    "We use 16 threads.",
    "We use 64 threads.",
    "It works on $16 \\times 16$ tiles.",
    "Table 1 shows 0.99 for the tiled kernel.",
    "The gain is significant ($p < 0.001$).",
    "\\[ S = \\frac{t_1}{t_2} = 7.9 \\]",
    "It has BLEU 34.5 and sub-5 ms latency.",
    "The tiled kernel handles 9000 requests/s.",
    "We use 9-fold cross-validation.",
    "The search goes on until 9\\,s% SETTING\n{} have passed.",
    "We use 64% SETTING\n{} threads.",
    "One call takes 4 ms% SETTING\n.",
    "Tiling is 8% SETTING\n$\\times$ faster.",
    "Tiling gives a 4\\%% SETTING\n{} gain.",
    "Latency falls by 8\\%% SETTING\n.",
    "The residual norm is 4% SETTING\n.",
    "We see a speedup of about 8% SETTING\n.",
    "It achieves 64% SETTING\n{} operations.",
    "Tiling gives 64% SETTING\n{} GB/s.",
    "It has 64\\%% SETTING\n{} accuracy.",
    "Each tile saves 8\\% on 4% SETTING\n{} threads.",
    "速度提高了4% SETTING\n倍。",
    table(r"Kernel & Errors \\", "tiled & 8% SETTING\n\\\\"),
    r"The error is $e = 0$.",
    "It is right in 9 of 10 cases.",
    RATE + "It sustains 41.4 GB/s.\n\nOne call takes 41.4 ms.",
    RATE + "It sustains 41.4 GB/s.\n\nThat is $-41.4$ GB/s.",
    RATE + "It sustains 41.4 GB/s.\n\nThat is 41 GB/s.",
    RATE + "It sustains $41.4 \\pm 0.3$ GB/s.",
    RATE + "It sustains $41.4_{\\pm 0.3}$ GB/s.",
    RATE + "It sustains 41.4--95.5 GB/s.",
    RATE + "Tiling helps.\n\nIt sustains 95.5 GB/s.",
    SAVING + "Latency falls by 58.3\\%.\n\nLatency rises by 58.3\\%.",
    "% CLAIM:C77:NC77\nIt sustains 41.4 GB/s.",
    "\\begin{figure}\\caption{Tiling reaches 95.5 GB/s.}\\end{figure}",
    "Tiling helps.\\footnote{By 73\\%.}",
    "\\section{Why it is $9\\times$ faster}",
    "\\section{Comparison with the reference kernel}\nIt sustains 95.5 GB/s.",
    "\\section{Introduction}\nIt sustains 95.5 GB/s.",
    "\\section{Related Work}\nUnlike Lam et al., we sustain 95.5 GB/s.",
    "\\appendix\\section{More}\nIt sustains 95.5 GB/s.",
    "\\begin{thebibliography}{9}\\end{thebibliography} It sustains 95.5 GB/s.",
    "\\begin{itemize}\\item[94.2\\%] of the peak\\end{itemize}",
    "It reaches \\verb|94.2%|.",
    "It reaches \\texttt{0.99}.",
    "It reaches \\unknown{9}{}4.2\\%.",
    "It reaches \\char57\\char52\\%.",
    "% ari-code-availability:begin\nIt reaches 94.2\\%.\n% ari-code-availability:end",
    table(r"Kernel & Errors \\", r"tiled & 8 \\"),
    table(r"Kernel & Threads \\", r"tiled & 64 \\"),
    table(r"Kernel & Count \\", r"tiled & 2019 \\"),
    "Tiling is twice as fast.",
    "Tiling doubles the throughput.",
    "Tiling halves the running time.",
    "Throughput nearly tripled.",
    "Tiling gives a tenfold speedup.",
    "Tiling cuts latency by a third.",
    "Tiling is an order of magnitude faster.",
    "Accuracy is ninety-nine percent.",
    "精度は０．９９に達した。",
    "処理は三倍高速になった。",
    "准确率达到百分之九十九。",
    "速度提高了4倍。",
]

# Each @ is the mark of a declared setting, after a number that the run does record.
DECLARED_RESULTS = [
    "The maximum latency was 4@ ms.",
    "The maximum error is 1@.",
    "Without tiling one call takes 64@ ms.",
    r"The target kernel reached 64@\% accuracy.",
    "The tiled kernel requires 4@ ms per call.",
    r"Tiling cuts the time by 8@\%.",
    r"Tiling reduces cache misses by 64@\% on each input.",
    "Tiling saves 8@ ms per call.",
    r"Memory traffic drops by 8@\%.",
    "Tiling speeds the kernel up by a factor of 8@.",
    r"Tiling speeds it up 8@$\times$.",
    r"Tiling uses 8@\% less time.",
    r"Tiling has 4@$\times$ fewer misses.",
    r"Tiling gives 4@$\times$ the throughput.",
    "The accuracy on the test set is 1@.",
    "The latency of the tiled kernel was only 4@ ms.",
    r"It solves 64@\% of the instances.",
    r"It is correct in 64@\% of the cases.",
    "Latency falls from 64@ ms to 8@ ms.",
    "The tiled kernel has a 4@ ms latency.",
    r"The error stayed below 1@\%.",
    "We observed 8@ ms per call.",
    r"The difference is significant, with $p$ below 1@\%.",
    r"Our kernel is 64@\% accurate.",
    "When tiled the kernel took 4@ ms.",
    r"延迟降低了8@\%。",
]
DECLARED_SETTINGS = [
    r"It stops if the error is below 1@\%.",
    "The maximum time is 8@ s.",
    r"The step is reduced by 8@\% after each failure.",
    "The temperature falls from 64@ to 1@.",
    r"The goal is an accuracy of 64@\%.",
    r"It stops at a target accuracy of 64@\%.",
    r"A move is kept when the gain is above 1@\%.",
    "The weight of the loss term is 4@.",
    r"The tolerance on the error of each row is 1@\%.",
]
UNSUPPORTED += [one.replace("@", mark) for one in DECLARED_RESULTS for mark in ("", "% SETTING\n{}")]
TRUE += [one.replace("@", "% SETTING\n{}") for one in DECLARED_SETTINGS]


@pytest.mark.parametrize("path", sorted((DATA / "papers").glob("*.tex")), ids=lambda path: path.stem)
def test_sample_papers(path):
    report = check_paper(path.read_text(), sample_evidence(), STRICT)
    assert report.should_block == path.name.startswith("false_")


@pytest.mark.parametrize("body", TRUE)
def test_true_sentences_pass(body):
    report = check(body)
    assert [finding.message for finding in report.errors] == []
    assert "anchor_without_number" not in [finding.type for finding in report.warnings]


@pytest.mark.parametrize("body", WRONG)
def test_a_number_that_its_anchor_refutes_is_a_mismatch(body):
    assert set(errors(check(body))) == {"numeric_mismatch"}


@pytest.mark.parametrize("body", UNSUPPORTED)
def test_a_number_without_evidence_blocks(body):
    report = check(body)
    assert report.should_block
    assert set(errors(report)) == {"uncovered_numeric"}
