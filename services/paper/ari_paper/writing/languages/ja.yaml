language: Japanese
and: 、
comma: 、
name_abstract: 概要
name_introduction: はじめに
name_related_work: 関連研究
name_method: 手法
name_setup: 実験設定
name_results: 結果
name_discussion: 考察
name_limitations: 限界
name_conclusion: 結論
name_statement: 本論文の作成方法
name_code: ソースコード
name_references: 参考文献
name_availability: コードの入手方法
figure: 図
table: 表
appendix: 付録
author: ARI
anonymous: 匿名
generated: 自律研究システム ARI による機械生成論文
title: "{{ s.metric }} に関する自動化された研究"
column_change: 変更内容
column_runs: 回数
called_baseline: ベースライン
called_best: 採用したプログラム
called_other: 候補 {{ letter }}
label_user: 利用者のプログラム
label_draft: 最初の実装
label_improve: 改良の試み
label_debug: 修正
label_ablation: アブレーション
label_validation: 検証
label_other: 変種
picture_figure: |
  探索中の測定で {{ c.called(c.best) }} が残したファイルから描いた。
related_work: |
  この目標に関する文献検索では関連する研究が得られた{{ s.references }}。参考として挙げるものであり、本研究の結果との比較は行っていない。
machine: |
  {{ cpu }}{% if threads %}、{{ threads }} スレッド{% endif %}{% if quota %}（各ジョブは最大 {{ quota }} CPU）{% endif %}{% if gpus %}、{{ gpus }}{% endif %}{% if system %}、{{ system }}{% endif %}
availability: |
  {% if ref %}本論文のコードと結果は {{ ref | code }} として登録されている。
  {% if doi %}DOI は {{ doi | code }} である。{% endif %}
  {% if staged %}著者が公開するまではアクセスが制限される場合がある。{% endif %}
  {% else %}本論文のコードと結果はバンドルにまとめられているが、公開はされていない。{% endif %}
  {% if license %}ライセンスは {{ license | code }} である。{% endif %}
  {% if ref %}次のコマンドでバンドルを取得し、SHA-256 ダイジェストを検証できる。
  {% else %}複製 `bundle.tar.gz` を現在のフォルダに置けば、次のコマンドで SHA-256 ダイジェストを検証できる。{% endif %}
unverified: 未検証
notice: 本論文は測定値との自動照合に合格していない。検証できなかった数値は赤で示す。
notice_unchecked: この版の論文の数値は、測定値と照合されていない。
name_verdicts: 仮説の判定
name_negative: その他の知見
name_further: その他の結果
combination: "{{ changes }}と統合"
name_history: 探索の経過
called_without: "{{ change }}の変更を除いたプログラム"
called_restoring: "{{ program }}（置き換え前のコードを復元）"
the_program: プログラム
quoted: 「{{ text }}」
factor: "{{ name }}（{{ levels }}）"

column_method: 手法
column_parent: 派生元
column_metric: 指標
column_comparison: 比較
column_condition: 条件
column_mean: 平均
column_mean_sd: 平均 $\pm$ 標準偏差
column_mean_ci: 平均 [95\%信頼区間]
column_difference: 差 [95\%信頼区間]
column_quotient: 比 [95\%信頼区間]
column_ratio: 倍率
column_efficiency: 効率
column_p: $p$
continued: 続き。
table_caption: |
  {{ "追加実験（" ~ topic ~ "）。" if topic else "変更を一つずつ除いたアブレーション。" if design.purpose == "ablation" else "最終候補の再測定。" if is_selection }}{metrics}{where}。シードは {seeds} 個{{ "、大きいほど良い" if better > 0 else "、小さいほど良い" if better }}。
  {% if "mean_sd" in shows %}値は平均 $\pm$ 標準偏差である。
  {% elif "mean" in shows or "mean_ci" in shows %}値は平均である{{ "（括弧内は95\\%信頼区間）" if "mean_ci" in shows }}。{% endif %}
  {% if "difference" in shows or "quotient" in shows %}{control}との{{ "差" if "quotient" not in shows else "比と差" if "difference" in shows else "比" }}はシードごとに対応させて95\%信頼区間を付し、区間が効果なしを含まないものを太字にした。
  {{ "事前に計画していない比較は探索的である。" if false in declared }}{% endif %}
  {% if "ratio" in shows %}倍率は{control}に対するものである。{% endif %}
  {% if "efficiency" in shows %}効率は速度向上を資源の増加率で割った値である。{% endif %}
  {% if "p" in shows and true in declared %}計画した比較には $p$ 値を示す{{ "（Holm 補正）" if design.test != "welch_one_sided" }}。{% endif %}
  {% if exact %}ばらつきの記載がない値は、すべての実行で同じであった。{% endif %}
hypotheses_table: |
  判定の根拠となる比較。差はシードごとに対応させ、記載のない要因については平均した。区間は補正前のもので、ゼロを含まないものを太字にした。判定は Holm 補正後の $p$ により、明確なものを太字にした。
search_table: |
  プログラム{{ "の抜粋" if is_cut }}と、{{ "提供された結果" if c.supplied else "探索中の単独の測定値" }}。

tell_higher: 高い
tell_lower: 低い
tell_semicolon: 、
tell_condition: "（{level}）"
tell_averaged: "（{factors}について平均）"
tell_test_data: "（テストデータ）"
tell_search_data: "（開発用データ）"
tell_other_data: "（追加実験）"
sign_test_data: テストデータ
sign_search_data: 開発用データ
sign_other_data: 追加実験
tell_pooled: "（平均）"
tell_together: "（全条件の合計）"
tell_subject: "{name}の{value}"
tell_measure: "{metric} {value}"
tell_single: "{value}（単独の測定）"
tell_supplied: "{value}（提供値）"
tell_exact: "{value}（すべての実行で同じ）"
tell_interval: '{value}（95\%信頼区間 {low}〜{high}）'
tell_sd: "{value}（標準偏差）"
tell_min: "{value}（最小）"
tell_max: "{value}（最大）"
tell_low: "{value}（区間の下端）"
tell_high: "{value}（区間の上端）"
tell_n: "実行 {value} 回"
tell_ties: "最良値への到達 {value} 回（実行は {n} 回）"
tell_failures: "失敗 {value} 回"
tell_unconfirmed: "記録された値は{first}と{second}である"
tell_amount: "{amount}{way}"
tell_clear: "{level}は{against}より{metric}{where}が{way}（{evidence}）"
tell_tentative: "{level}は{against}より{metric}{where}が{way}ように見える（{evidence}）"
tell_fails_correction: 補正後は明確でない
tell_unclear: "{level}と{against}の{metric}{where}に明確な差はない（{evidence}）"
tell_same: "{level}と{against}の{metric}{where}は等しい"
tell_interaction: "{level}から{against}を引いた{metric}{where}の差は、条件{here}のほうが条件{there}より{way}（{evidence}）"
tell_no_interaction: "{level}から{against}を引いた{metric}{where}の差は、条件{here}と条件{there}で明確には異ならない（{evidence}）"
tell_count: '{level}の{metric}{where}は、補正前の95\%信頼区間で見ると、全 {cells} 条件のうち {lower} 条件で{against}を下回り、{higher} 条件で上回る'
tell_missed: "{level}から{against}を引いた{metric}{where}の差の区間は {value} に及ぶ"
tell_missed_change: "{level}と{against}の{metric}の差の変化の区間は {value} に及ぶ"
tell_aside_interaction: "{level}から{against}を引いた{metric}{where}の差の、条件{here}と条件{there}との違い：{evidence}"
tell_aside: "{against}に対する{level}{metric}{where}：{evidence}"
tell_aside_unclear: "{against}に対する{level}{metric}{where}は不明確：{evidence}"
tell_aside_amount: "{level}は{against}より{way}{metric}{where}：{evidence}"
tell_aside_metric: "、{metric}"
tell_effect: '差 {value}、95\%信頼区間 {low}〜{high}'
tell_paired_ratio: '平均どうしの比較；対応のある比 {value}、95\%信頼区間 {low}〜{high}'
tell_ratio: '比 {value}、95\%信頼区間 {low}〜{high}'
tell_p: "補正後 $p {relation}$ {p}"
tell_raw_p: "$p {relation}$ {p}"
tell_exploratory: 探索的
tell_follow_up: 探索的な追加実験
tell_failed: 失敗した試行を除く
tell_mixed: 符号は条件により異なる
tell_verdict_supported: "{id} は支持された"
tell_verdict_refuted: "{id} は棄却された"
tell_verdict_inconclusive: "{id} は結論が出なかった"

finding: |
  {% if c.outcome == "study" %}
  {% for fact in s.headlines %}{{ fact }}。{% endfor %}{% for _, one in s.hypotheses %}[[{{ one.id }}]]。{% endfor %}
  {% elif c.outcome == "gain" %}
  {{ "テストデータでの" if s.confirmation.design.split == "test" }}再測定の結果、{{ s.gain }}。
  測定値は{{ s.value(c.best) }}、{{ s.value(c.baseline) }}であった。
  {% elif c.outcome == "no_gain" %}
  改善は確認できなかった。再測定では、測定ノイズを超えてベースラインを上回る候補はなかった。測定値は{{ s.value(c.baseline) }}であった。
  {% elif c.outcome == "unsettled" %}
  {{ s.spoiled }}の再測定に失敗したものがあるため、ベースラインとの比較は決着しておらず、改善は主張しない。
  {% elif c.outcome == "single" %}
  有効な結果が得られたプログラムはひとつだけであり、比較は行えない。結果は{{ s.value(c.best) }}であった。
  {% else %}
  記録された値は{{ s.value(c.best) }}{% if c.best != c.baseline %}、{{ s.value(c.baseline) }}{% endif %}である。
  再測定で確認した比較はなく、ノイズの大きさが不明なため、改善は主張しない。
  {% endif %}
supplied: |
  {% if c.supplied %}これらの結果は利用者から提供されたものであり、ARI が測定したものではない。{% endif %}
abstract: |
  {% if s.from_goal(c.title) %}本研究では{{ s.from_goal(c.title) }}を扱う。{% endif %}
  {% if c.supplied or not s.has_search %}各手法を{{ s.metric }}で比較する。
  {% else %}{{ s.metric }}の{{ "最大化" if c.metric.higher_is_better else "最小化" }}を目指し、自動探索によって候補プログラムを作成・実行した。{% endif %}
task: |
  {% if s.from_goal(s.goal) %}本研究に与えられた目標は次のとおりである。{{ s.from_goal(s.goal) }}
  {% else %}本研究ではプログラムを{{ s.metric }}で比較する。{% endif %}
approach: |
  {% if s.has_search and not c.supplied %}
  この目標に木探索で取り組む。言語モデルがプログラムを書き、システムがそれを実行して測定し、有望なものを次の試行の親とする。
  {% endif %}
method: |
  {% if s.has_search %}
  ベースラインは{{ "利用者自身のプログラム" if c.by_id[c.baseline].is_user_baseline else "最初に有効な結果が得られたプログラム" }}である。
  {% if c.best != c.baseline %}報告するプログラムには、次の手順で到達した。¶
  {% for id in c.lineage if id != c.baseline %}• {{ s.describe(c.by_id[id]) }}{% endfor %}¶{% endif %}
  {% endif %}
  {% if s.listings %}コードを[[appendix]]に示す。{% endif %}
setup: |
  **手順**：
  {% if c.supplied %}値は利用者から提供された。ARI は実験を実行しておらず、その正しさを保証できない。
  {% elif s.has_search %}候補は{{ s.metric }}を{{ "最大化" if c.metric.higher_is_better else "最小化" }}する自動探索で得た。
  {{ "各候補にはリポジトリ自身の検査への合格を課した。" if s.repository and s.repository.check }}
  {{ "採点には利用者の評価プログラムを用いた。" if c.scored_by_user }}{% endif %}
  {% for protocol in s.protocols %}{{ protocol }}{% endfor %}
  {% set tested = s.designs | selectattr("hypotheses") | list %}
  {% if s.designs | selectattr("treatment.levels.1", "defined") | list %}¶**統計**：差はシードごとに対応させ、Student の $t$ 区間を付した。
  {% if tested %}計画した比較は、有意水準 $\alpha = {{ tested[0].alpha }}$
  {% if tested[0].test == "welch_one_sided" %}を候補間で等分した片側 Welch 検定{% else %}の{{ "対数値の" if tested[0].test == "paired_log_t" }}両側 $t$ 検定（実験ごとに Holm 補正）{% endif %}
  で有意な場合に明確とみなす。その他の{% else %}計画した比較はなく、すべての{% endif %}比較は探索的であり、補正前の区間で判断する。{% endif %}
  {% if s.machines %}¶**ハードウェア**：計算機は {{ s.machines }} である。{% endif %}
protocol_confirmation: |
  ノイズを含む多数の測定の最良値は実力より良く見えるため、探索の後に{{ control }}{% if candidates %}と最終候補（{{ s.names(candidates) }}）{% endif %}を
  [[setting: {{ d.seeds | length }}]] 個のシードで改めて測定した。入力ファイルは探索と同じである。
  {% if c.outcome == "gain" and candidates[1:] %}ベースラインを明確に上回った候補のうち、首位と同等のものを選んだ。{% endif %}
  {% if others %}比較のため{{ s.names(others) }}も再測定した。{% endif %}
protocol_test: |
  {% if s.set_aside %}探索の前に [[setting: {{ "{:,}".format(s.set_aside.test_rows) }}]] 行を{{ "時刻の新しい順に" if s.set_aside.plan.time else "無作為に" }}{% if s.grouping %}、{{ s.grouping }} が同じ行はまとめて{% endif %}テストデータとして取り置いた。
  開発用データは [[setting: {{ "{:,}".format(s.set_aside.search_rows) }}]] 行である。{% endif %}
  探索にも選択にも使わなかったテストデータで{{ s.names(d.treatment.names) }}を [[setting: {{ d.seeds | length }}]] 個のシードで測定した。本論文の主な結果はこれである。
  {% if s.looks > 1 %}テストデータを用いた実験は計 [[setting: {{ s.looks }}]] 件である。{% endif %}
protocol_reviews: |
  **追加実験**：以前の草稿への査読を受けて実験を追加した。結果を見た後に選んだため、探索的である。{{ "テストデータは用いていない。" if s.results.has_test_data }}
protocol_review: |
  {% for factor in d.conditions %}{{ s.factor(factor) }}を変えて、{% endfor %}{{ s.names(d.treatment.names, d.treatment.name) }}の{{ s.names(d.focus or d.metrics[:6]) }}を共通の [[setting: {{ d.seeds | length }}]] 個のシードで測定した。
protocol_ablation: |
  アブレーションでは{{ control }}から採用した変更をひとつずつ除き、共通の [[setting: {{ d.seeds | length }}]] 個のシード{{ "とテストデータ" if d.split == "test" }}で測定した。
  {{ "後の変更に書き換えられ、単独では除けない変更は対象外である。" if is_partial }}
  {% for one in s.kept if one.replaces %}
  {{ s.name(one.node.id) }}の変更は{{ s.names(one.replaces | map(attribute="id")) }}の変更の一部または全部を置き換えた。{{ "これを除くと、置き換えられたコードが戻る。" if one.left_out in d.treatment.names }}
  {% endfor %}
protocol_study: |
  {{ "追加の" if s.has_search }}実験では{{ s.factor(d.treatment) }}{% for factor in d.conditions %}、{{ s.factor(factor) }}{% endfor %}を変え、{{ control }}を対照とした。
  シードは共通の [[setting: {{ d.seeds | length }}]] 個である。{{ "実行順は無作為とした。" if d.order == "shuffled" and not c.supplied }}{{ "取り置いたテストデータを用いた。" if d.split == "test" }}
  {% if not d.confirmatory %}比較は結果を見た後に選んだため、この実験は探索的である。
  {% elif d.predictions %}計画した比較は試行の前に記録した。{% endif %}
results: "{{ s.say('finding') }}"
see_also: 結果の詳細を{{ s.joined(floats) }}に示す。
verdicts: |
  {% if s.hypotheses | selectattr("1.predictions") | list %}各判定の根拠を[[table.hypotheses]]に示す。{% endif %}
  {% for analysis, one in s.hypotheses %}¶{{ s.verdict(analysis, one) }}{% endfor %}
verdict: |
  **[[{{ h.id }}]]**：{{ s.from_goal(h.text) }}
  {% if not h.predictions %}この計画の比較では判定できない。
  {% elif answer.verdict == "supported" %}{{ "すべての" if h.needs == "all" else "少なくともひとつの" }}比較で予測どおりの明確な差があった。
  {% elif answer.verdict == "refuted" %}{{ "少なくともひとつの" if h.needs == "all" else "すべての" }}比較が明確に予測に反した。
  {% else %}{{ "一部の比較は明確だが、" if in_part }}試行はこれを立証も反証もしていない。{% endif %}
  {% if answer.mixed %}効果の符号は条件によって逆になる。{% endif %}
  {% if contrary %}予測に反して、{{ contrary }}。{% endif %}
  {% if missed %}予測した効果の余地が最も大きい比較では、{{ missed }}。{% endif %}
  {% if not design.confirmatory %}この判定は探索的である。{% endif %}
mixed: "効果の向きは条件に依存する。{% for facts in findings %}{{ facts[0] }}。{% endfor %}"
trade_off: "トレードオフがある。{% for facts in findings %}{{ facts[0] }}。一方、{{ facts[1] }}。{% endfor %}"
loser: "勝てなかった最終候補もある。{% for facts in findings %}{{ facts[0] }}。{% endfor %}"
failed_cells: |
  {% if s.failed_cells %}失敗した試行がある。値は補わず、該当するシードはその平均と比較から除いた。¶
  {% for count, reason in s.failed_cells[:12] %}• {{ count }}{{ "：" ~ reason if reason }}{% endfor %}
  {% if s.failed_cells[12:] %}• ほかにも失敗がある。すべての試行は `trials.csv` にある。{% endif %}{% endif %}
limitations: |
  {% if c.supplied %}結果は提供されたものであり、ARI は測定していない。裏付けとなる実行記録はない。{% endif %}
  {% if not s.designs or (s.has_search and not c.confirmed) %}再測定による確認は行っていない。探索の各値は単独の測定値であり、その最良値は良い方向に偏る。{% endif %}
  {% for d in s.designs if d.purpose != "review" and d.seeds | length < d.seeds_wanted %}{% if loop.first %}実験の費用が高く、再測定の回数は計画より少ないため、小さな効果は見逃しうる。{% endif %}{% endfor %}
  {% if s.cut_short %}時間の制約により、追加実験（{{ s.cut_short }}）のシードは計画より少ない。{% endif %}
  {% if s.crosses_zero %}{{ s.crosses_zero }}の再測定値はすべて正だが、ばらつきが大きく、区間は負の範囲に及ぶ。{% endif %}
  {% if s.unvarying %}{{ s.unvarying }}の再測定はシードによらず同じ値になった。これは結果の再現を示すだけで、他のデータでも成り立つことは示さない。{% endif %}
  {% if c.outcome == "no_gain" %}差がノイズの範囲内であることは、差がないことの証明ではない。{% endif %}
  {% for name, flag in s.flags %}{{ name }}の測定には次の疑義がある：{{ flag }}。{% endfor %}
  {% if c.hardware | length > 1 %}測定は複数の種類の計算機で行われており、互いに比較できない可能性がある。
  {% elif c.hardware and s.designs %}シードに基づく区間が表すのは、単一の種類の計算機でのシード間のばらつきだけである。{% endif %}
  {% if s.has_search and not c.supplied and not c.by_id[c.baseline].is_user_baseline %}ベースラインは本研究で最初に動作したプログラムであり、確立された手法ではない。{% endif %}
  {% if not (c.supplied or c.scored_by_user or s.repository) %}測定値はプログラム自身の報告であり、独立した採点は受けていない。{% endif %}
statement: |
  本論文は自律研究システム ARI が生成したものであり、査読を受けていない。
  {% if s.has_search and not c.supplied %}候補プログラムは言語モデルが作成した。{% endif %}
  {% if written_by_model %}説明文は言語モデルが執筆したものであり、誤りを含む可能性がある。
  {% else %}本文は言語モデルを用いず、実行の記録から組み立てた。{% endif %}
  表と本文中の結果は、{{ "提供された値" if c.supplied else "記録された測定値" }}からシステムが出力した。
history: |
  有効な測定が得られたプログラムを[[table.search]]に示す。{{ "これらは探索の指針に用いた値であり、採用したプログラムに有利である。" if s.designs }}
  {% if s.failures %}次の試行では有効な測定が得られなかった{{ "（最初の数件を示す）" if s.failures | length < c.failures | length }}。¶
  {% for name, reason in s.failures %}• *{{ name }}*: {{ reason }}{% endfor %}{% endif %}
code: |
  {% if s.command %}測定コマンドは {{ s.command | code }} である。{% endif %}
  {% if s.listings %}{{ s.name(c.best) ~ "の" if s.has_search }}コード{{ "の一部" if s.listings != s.code }}を以下に示す。{% endif %}
