language: Simplified Chinese
and: 和
comma: 、
name_abstract: 摘要
name_introduction: 引言
name_related_work: 相关工作
name_method: 方法
name_setup: 实验设置
name_results: 结果
name_discussion: 讨论
name_limitations: 局限性
name_conclusion: 结论
name_statement: 本文的生成方式
name_code: 源代码
name_references: 参考文献
name_availability: 代码获取
figure: 图
table: 表
appendix: 附录
author: ARI
anonymous: 匿名
generated: 由自主研究系统 ARI 机器生成
title: 关于 {{ s.metric }} 的自动化研究
column_change: 改动
column_runs: 次数
called_baseline: 基线
called_best: 选定的程序
called_other: 候选 {{ letter }}
label_user: 用户的程序
label_draft: 初始实现
label_improve: 改进尝试
label_debug: 修复
label_ablation: 消融
label_validation: 验证
label_other: 变体
picture_figure: |
  根据 {{ c.called(c.best) }} 在搜索中被测量时留下的文件绘制。
related_work: |
  针对该目标的文献检索得到了相关工作{{ s.references }}。此处引用仅供参考，本文未与其结果进行比较。
machine: |
  {{ cpu }}{% if threads %}，{{ threads }} 个线程{% endif %}{% if quota %}（每个作业最多 {{ quota }} 个 CPU）{% endif %}{% if gpus %}，{{ gpus }}{% endif %}{% if system %}，{{ system }}{% endif %}
availability: |
  {% if ref %}本文的代码和结果已发布为 {{ ref | code }}。
  {% if doi %}其 DOI 为 {{ doi | code }}。{% endif %}
  {% if staged %}在作者正式公开之前，访问可能受到限制。{% endif %}
  {% else %}本文的代码和结果已打包，但尚未公开存档。{% endif %}
  {% if license %}许可证为 {{ license | code }}。{% endif %}
  {% if ref %}以下命令可获取该数据包并校验其 SHA-256 摘要：
  {% else %}将副本 `bundle.tar.gz` 放在当前文件夹后，即可用以下命令校验其 SHA-256 摘要：{% endif %}
unverified: 未经验证
notice: 本文未通过与测量值的自动核对。无法验证的数值以红色标出。
notice_unchecked: 本版论文中的数值尚未与测量值核对。
name_verdicts: 对假设的判定
name_negative: 其他发现
name_further: 其他结果
combination: "与{{ changes }}合并"
name_history: 搜索过程
called_without: 去掉{{ change }}改动的程序
called_restoring: "{{ program }}（恢复被替换的代码）"
the_program: 程序
quoted: “{{ text }}”
factor: "{{ name }}（{{ levels }}）"

column_method: 方法
column_parent: 来源
column_metric: 指标
column_comparison: 比较
column_condition: 条件
column_mean: 均值
column_mean_sd: 均值 $\pm$ 标准差
column_mean_ci: 均值 [95\%置信区间]
column_difference: 差值 [95\%置信区间]
column_quotient: 比值 [95\%置信区间]
column_ratio: 倍数
column_efficiency: 效率
column_p: $p$
continued: 续。
table_caption: |
  {{ "补充实验（" ~ topic ~ "）。" if topic else "每次去掉一项改动的消融实验。" if design.purpose == "ablation" else "最终候选的重测。" if is_selection }}{metrics}{where}，共 {seeds} 个种子{{ "，越大越好" if better > 0 else "，越小越好" if better }}。
  {% if "mean_sd" in shows %}数值为均值 $\pm$ 标准差。
  {% elif "mean" in shows or "mean_ci" in shows %}数值为均值{{ "，方括号内为95\\%置信区间" if "mean_ci" in shows }}。{% endif %}
  {% if "difference" in shows or "quotient" in shows %}与{control}的{{ "差值" if "quotient" not in shows else "比值和差值" if "difference" in shows else "比值" }}按种子配对，附95\%置信区间，区间不含无效应者以粗体标出。
  {{ "未经预先计划的比较属于探索性比较。" if false in declared }}{% endif %}
  {% if "ratio" in shows %}倍数相对于{control}。{% endif %}
  {% if "efficiency" in shows %}效率为加速比除以资源的增长倍数。{% endif %}
  {% if "p" in shows and true in declared %}预先计划的比较给出 $p$ 值{{ "（经 Holm 校正）" if design.test != "welch_one_sided" }}。{% endif %}
  {% if exact %}未给出波动的数值在每次运行中均相同。{% endif %}
hypotheses_table: |
  判定所依据的比较。差值按种子配对，并对未列出的因素取平均。区间未经校正，不含零者以粗体标出。判定依据经 Holm 校正的 $p$，明确者以粗体标出。
search_table: |
  {{ "部分" if is_cut else "各" }}程序及其{{ "由用户提供的结果" if c.supplied else "在搜索中的单次测量值" }}。

tell_higher: 高
tell_lower: 低
tell_semicolon: ；
tell_condition: "（{level}）"
tell_averaged: "（对{factors}取平均）"
tell_test_data: "（测试数据）"
tell_search_data: "（开发数据）"
tell_other_data: "（追加实验）"
sign_test_data: 测试数据
sign_search_data: 开发数据
sign_other_data: 追加实验
tell_pooled: "（平均）"
tell_together: "（所有条件合计）"
tell_subject: "{name}的{value}"
tell_measure: "{metric} {value}"
tell_single: "{value}（单次测量）"
tell_supplied: "{value}（用户提供）"
tell_exact: "{value}（每次运行均相同）"
tell_interval: '{value}（95\%置信区间 {low} 至 {high}）'
tell_sd: "{value}（标准差）"
tell_min: "{value}（最小值）"
tell_max: "{value}（最大值）"
tell_low: "{value}（区间下限）"
tell_high: "{value}（区间上限）"
tell_n: "{value} 次运行"
tell_ties: "{value} 次最佳运行（共 {n} 次）"
tell_failures: "{value} 次失败"
tell_unconfirmed: "记录值为{first}和{second}"
tell_amount: "{way} {amount}"
tell_clear: "{level}的{metric}{where}比{against}{way}（{evidence}）"
tell_tentative: "{level}的{metric}{where}似乎比{against}{way}（{evidence}）"
tell_fails_correction: 校正后不明确
tell_unclear: "{level}与{against}的{metric}{where}没有明确差异（{evidence}）"
tell_same: "{level}与{against}的{metric}{where}相同"
tell_interaction: "{level}减去{against}的{metric}{where}差值在条件{here}下比在条件{there}下{way}（{evidence}）"
tell_no_interaction: "{level}减去{against}的{metric}{where}差值在条件{here}与条件{there}下没有明确不同（{evidence}）"
tell_count: '按未经校正的95\%置信区间，在 {cells} 个条件中，{level}的{metric}{where}有 {lower} 个低于{against}，有 {higher} 个高于它'
tell_missed: "{level}减去{against}的{metric}{where}差值区间可达 {value}"
tell_missed_change: "{level}与{against}的{metric}差距变化的区间可达 {value}"
tell_aside_interaction: "{level}减去{against}的{metric}{where}差值在条件{here}与条件{there}下之差：{evidence}"
tell_aside: "{level}相对于{against}{metric}{where}：{evidence}"
tell_aside_unclear: "{level}相对于{against}{metric}{where}，差异不明确：{evidence}"
tell_aside_amount: "{level}比{against}{way}{metric}{where}：{evidence}"
tell_aside_metric: "，{metric}"
tell_effect: '差值 {value}，95\%置信区间 {low} 至 {high}'
tell_paired_ratio: '按均值计；配对比值 {value}，95\%置信区间 {low} 至 {high}'
tell_ratio: '比值 {value}，95\%置信区间 {low} 至 {high}'
tell_p: "校正后 $p {relation}$ {p}"
tell_raw_p: "$p {relation}$ {p}"
tell_exploratory: 探索性
tell_follow_up: 探索性追加实验
tell_failed: 不含失败的试验
tell_mixed: 符号因条件而异
tell_verdict_supported: "{id} 得到支持"
tell_verdict_refuted: "{id} 被否定"
tell_verdict_inconclusive: "{id} 尚无定论"

finding: |
  {% if c.outcome == "study" %}
  {% for fact in s.headlines %}{{ fact }}。{% endfor %}{% for _, one in s.hypotheses %}[[{{ one.id }}]]。{% endfor %}
  {% elif c.outcome == "gain" %}
  在复测中{{ "（使用测试数据）" if s.confirmation.design.split == "test" }}，{{ s.gain }}。
  测量值为{{ s.value(c.best) }}，以及{{ s.value(c.baseline) }}。
  {% elif c.outcome == "no_gain" %}
  我们没有发现改进：在复测中，没有任何候选以超出测量噪声的幅度优于基线。测量值为{{ s.value(c.baseline) }}。
  {% elif c.outcome == "unsettled" %}
  {{ s.spoiled }}的部分复测失败，因此与基线的比较尚无定论，我们不声称有改进。
  {% elif c.outcome == "single" %}
  仅有一个程序得到了有效结果，因此无法进行比较。结果为{{ s.value(c.best) }}。
  {% else %}
  记录值为{{ s.value(c.best) }}{% if c.best != c.baseline %}，以及{{ s.value(c.baseline) }}{% endif %}。
  没有任何比较经过复测确认，噪声大小未知，因此我们不声称有所改进。
  {% endif %}
supplied: |
  {% if c.supplied %}这些结果由用户提供，并非 ARI 测得。{% endif %}
abstract: |
  {% if s.from_goal(c.title) %}本文研究{{ s.from_goal(c.title) }}。{% endif %}
  {% if c.supplied or not s.has_search %}我们按{{ s.metric }}比较各种方法。
  {% else %}自动搜索编写并运行了候选程序，以{{ "最大化" if c.metric.higher_is_better else "最小化" }}{{ s.metric }}。{% endif %}
task: |
  {% if s.from_goal(s.goal) %}本研究的既定目标如下：{{ s.from_goal(s.goal) }}
  {% else %}本研究按{{ s.metric }}比较各程序。{% endif %}
approach: |
  {% if s.has_search and not c.supplied %}
  我们采用树搜索：语言模型编写程序，系统运行并测量，表现较好的程序成为后续尝试的起点。
  {% endif %}
method: |
  {% if s.has_search %}
  基线是{{ "用户自己的程序" if c.by_id[c.baseline].is_user_baseline else "最先得到有效结果的程序" }}。
  {% if c.best != c.baseline %}所报告的程序经由以下步骤得到：¶
  {% for id in c.lineage if id != c.baseline %}• {{ s.describe(c.by_id[id]) }}{% endfor %}¶{% endif %}
  {% endif %}
  {% if s.listings %}代码见[[appendix]]。{% endif %}
setup: |
  **流程**：
  {% if c.supplied %}数值由用户提供。ARI 没有运行这些实验，无法保证其正确性。
  {% elif s.has_search %}候选程序来自以{{ "最大化" if c.metric.higher_is_better else "最小化" }}{{ s.metric }}为目标的自动搜索{{ "，并由用户的评估程序评分" if c.scored_by_user }}。{% endif %}
  {{ "每个候选都须通过仓库自身的检查。" if s.repository and s.repository.check }}
  {% for protocol in s.protocols %}{{ protocol }}{% endfor %}
  {% set tested = s.designs | selectattr("hypotheses") | list %}
  {% if s.designs | selectattr("treatment.levels.1", "defined") | list %}¶**统计**：差值按种子配对，并给出 Student $t$ 区间。
  {% if tested %}预先计划的比较须在显著性水平 $\alpha = {{ tested[0].alpha }}$ 下通过
  {% if tested[0].test == "welch_one_sided" %}单侧 Welch 检验（该水平在候选间均分）{% else %}{{ "对数值的" if tested[0].test == "paired_log_t" }}双侧配对 $t$ 检验（在各实验内经 Holm 校正）{% endif %}
  才算明确。其他{% else %}没有预先计划的比较，所有{% endif %}比较均为探索性的，按未经校正的区间判断。{% endif %}
  {% if s.machines %}¶**硬件**：所用机器为 {{ s.machines }}。{% endif %}
protocol_confirmation: |
  多次含噪测量中的最佳值会高估程序的真实水平，因此搜索结束后，我们用 [[setting: {{ d.seeds | length }}]] 个种子重新测量了{{ control }}{% if candidates %}和最终候选（{{ s.names(candidates) }}）{% endif %}，
  输入文件与搜索时相同。
  {% if c.outcome == "gain" and candidates[1:] %}在明确优于基线的候选中，我们选取与领先者相当的一个。{% endif %}
  {% if others %}作为对照，我们也复测了{{ s.names(others) }}。{% endif %}
protocol_test: |
  {% if s.set_aside %}搜索之前，我们{{ "按时间取最新的" if s.set_aside.plan.time else "随机抽取" }} [[setting: {{ "{:,}".format(s.set_aside.test_rows) }}]] 行作为测试数据{% if s.grouping %}，{{ s.grouping }} 相同的行不予拆分{% endif %}；
  开发数据有 [[setting: {{ "{:,}".format(s.set_aside.search_rows) }}]] 行。{% endif %}
  我们在搜索和选择都未见过的测试数据上，用 [[setting: {{ d.seeds | length }}]] 个种子测量了{{ s.names(d.treatment.names) }}。本文的主要结果即来自于此。
  {% if s.looks > 1 %}共有 [[setting: {{ s.looks }}]] 个实验使用过测试数据。{% endif %}
protocol_reviews: |
  **追加实验**：根据对早期草稿的评审，我们追加了实验。它们是在看到结果之后选定的，因此属于探索性实验。{{ "其中未使用测试数据。" if s.results.has_test_data }}
protocol_review: |
  我们{% for factor in d.conditions %}改变{{ s.factor(factor) }}，{% endfor %}用相同的 [[setting: {{ d.seeds | length }}]] 个种子测量了{{ s.names(d.treatment.names, d.treatment.name) }}的{{ s.names(d.focus or d.metrics[:6]) }}。
protocol_ablation: |
  消融实验从{{ control }}中逐一去掉保留的改动，使用相同的 [[setting: {{ d.seeds | length }}]] 个种子{{ "和测试数据" if d.split == "test" }}。
  {{ "被后续改动改写、无法单独去掉的改动不在其中。" if is_partial }}
  {% for one in s.kept if one.replaces %}
  {{ s.name(one.node.id) }}的改动替换了{{ s.names(one.replaces | map(attribute="id")) }}的部分或全部改动{{ "，因此去掉它会恢复被替换的代码" if one.left_out in d.treatment.names }}。
  {% endfor %}
protocol_study: |
  {{ "追加的" if s.has_search }}实验改变{{ s.factor(d.treatment) }}{% for factor in d.conditions %}、{{ s.factor(factor) }}{% endfor %}，以{{ control }}为对照，
  使用相同的 [[setting: {{ d.seeds | length }}]] 个种子{{ "，按随机顺序运行" if d.order == "shuffled" and not c.supplied }}{{ "，并使用留出的测试数据" if d.split == "test" }}。
  {% if not d.confirmatory %}其比较是在看到结果之后选定的，因此属于探索性实验。
  {% elif d.predictions %}预先计划的比较在试验开始前即已记录。{% endif %}
results: "{{ s.say('finding') }}"
see_also: 详细结果见{{ s.joined(floats) }}。
verdicts: |
  {% if s.hypotheses | selectattr("1.predictions") | list %}各项判定的依据见[[table.hypotheses]]。{% endif %}
  {% for analysis, one in s.hypotheses %}¶{{ s.verdict(analysis, one) }}{% endfor %}
verdict: |
  **[[{{ h.id }}]]**：{{ s.from_goal(h.text) }}
  {% if not h.predictions %}本设计中的比较无法对其作出判定。
  {% elif answer.verdict == "supported" %}{{ "所有" if h.needs == "all" else "至少有一项" }}比较明确地符合预测。
  {% elif answer.verdict == "refuted" %}{{ "至少有一项" if h.needs == "all" else "所有" }}比较明确地与预测相悖。
  {% else %}{{ "部分比较是明确的，但" if in_part }}试验既未证实也未否定它。{% endif %}
  {% if answer.mixed %}效应的符号在不同条件下相反。{% endif %}
  {% if contrary %}与预测相反，{{ contrary }}。{% endif %}
  {% if missed %}在为预测效应留有最大余地的比较中，{{ missed }}。{% endif %}
  {% if not design.confirmatory %}该判定是探索性的。{% endif %}
mixed: "效应的方向取决于条件。{% for facts in findings %}{{ facts[0] }}。{% endfor %}"
trade_off: "这里存在权衡。{% for facts in findings %}{{ facts[0] }}，但{{ facts[1] }}。{% endfor %}"
loser: "并非所有最终候选都胜出。{% for facts in findings %}{{ facts[0] }}。{% endfor %}"
failed_cells: |
  {% if s.failed_cells %}部分试验失败。我们没有填补其数值，相应的种子不计入所涉及的均值和比较：¶
  {% for count, reason in s.failed_cells[:12] %}• {{ count }}{{ "：" ~ reason if reason }}{% endfor %}
  {% if s.failed_cells[12:] %}• 另有其他失败，全部试验见 `trials.csv`。{% endif %}{% endif %}
limitations: |
  {% if c.supplied %}结果由用户提供，并非 ARI 测得，没有作业记录作为依据。{% endif %}
  {% if not s.designs or (s.has_search and not c.confirmed) %}结果未经复测确认。搜索中的每个数值都是单次测量，其中的最佳值会偏向乐观。{% endif %}
  {% for d in s.designs if d.purpose != "review" and d.seeds | length < d.seeds_wanted %}{% if loop.first %}由于实验代价较高，复测次数少于计划，较小的效应可能被遗漏。{% endif %}{% endfor %}
  {% if s.cut_short %}由于时间有限，追加实验（{{ s.cut_short }}）的种子少于计划。{% endif %}
  {% if s.crosses_zero %}{{ s.crosses_zero }}的复测值均为正，但波动较大，区间延伸到了负值。{% endif %}
  {% if s.unvarying %}{{ s.unvarying }}的复测值不随种子变化。这只说明结果可以重现，并不说明它在其他数据上同样成立。{% endif %}
  {% if c.outcome == "no_gain" %}差异处于噪声范围内，并不能证明差异不存在。{% endif %}
  {% for name, flag in s.flags %}{{ name }}的测量被标记了疑点：{{ flag }}。{% endfor %}
  {% if c.hardware | length > 1 %}测量来自多种机器，彼此未必可比。
  {% elif c.hardware and s.designs %}基于种子的区间仅反映同一种机器上各次运行之间的波动。{% endif %}
  {% if s.has_search and not c.supplied and not c.by_id[c.baseline].is_user_baseline %}基线是本研究中最先可运行的程序，而非成熟或经过调优的方法。{% endif %}
  {% if not (c.supplied or c.scored_by_user or s.repository) %}测量值由程序自行报告，未经独立评分。{% endif %}
statement: |
  本文由自主研究系统 ARI 生成，未经同行评审。
  {% if s.has_search and not c.supplied %}候选程序由语言模型编写。{% endif %}
  {% if written_by_model %}说明性文字由语言模型撰写，可能含有错误。
  {% else %}正文根据运行记录组装而成，未使用语言模型。{% endif %}
  表格和正文中的结果由系统根据{{ "所提供的数值" if c.supplied else "记录的测量值" }}输出。
history: |
  [[table.search]]列出了得到有效测量的程序。{{ "这些数值曾用于引导搜索，因此偏向被保留的程序。" if s.designs }}
  {% if s.failures %}以下尝试没有得到有效测量{{ "（仅列出前几项）" if s.failures | length < c.failures | length }}：¶
  {% for name, reason in s.failures %}• *{{ name }}*: {{ reason }}{% endfor %}{% endif %}
code: |
  {% if s.command %}测量命令为 {{ s.command | code }}。{% endif %}
  {% if s.listings %}以下是{{ s.name(c.best) ~ "的" if s.has_search }}{{ "部分" if s.listings != s.code }}代码。{% endif %}
