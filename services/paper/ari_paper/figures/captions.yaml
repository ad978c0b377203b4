# The captions of the system's plots. They say what is drawn, and state no result.
better:
  en: '{% if better %}{{ "Higher" if better > 0 else "Lower" }} {{ metric }} is better.{% endif %}'
  ja: '{% if better %}{{ metric }}は{{ "大きい" if better > 0 else "小さい" }}ほど良い。{% endif %}'
  zh: '{% if better %}{{ metric }}越{{ "高" if better > 0 else "低" }}越好。{% endif %}'
# Each kind below has `scope` in its first sentence.
scope:
  en: |-
    {% if where %} for {{ where | join(", ") }}{% endif %}{% if test %} on the test data{% elif development %} on the development data{% endif %}
    {%- if topic %} in the follow-up on {{ topic }}{% endif %}
    {%- if panels %}, in one panel for each {{ panels | join(" and ") }}{% endif %}
    {%- if pooled %}, averaged over every {{ pooled | join(" and ") }}{% endif %}.
    {% if own_scale %}Each panel has its own scale.{% endif %} {% if cut %}Only the first levels fit.{% endif %}
  ja: |-
    {% if where %}（{{ where | join("、") }}）{% endif %}。{% if test %}テストデータでの値である。{% elif development %}開発用データでの値である。{% endif %}{% if topic %}追加実験（{{ topic }}）による。{% endif %}{% if panels %}パネルは{{ panels | join("と") }}ごとである。{% endif %}{% if pooled %}{{ pooled | join("と") }}については平均した。{% endif %}{% if own_scale %}目盛はパネルごとに異なる。{% endif %}{% if cut %}最初の水準のみを示す。{% endif %}
  zh: |-
    {% if where %}（{{ where | join("、") }}）{% endif %}。{% if test %}数值来自测试数据。{% elif development %}数值来自开发数据。{% endif %}{% if topic %}来自补充实验（{{ topic }}）。{% endif %}{% if panels %}每个{{ panels | join("和") }}对应一个子图。{% endif %}{% if pooled %}已对{{ pooled | join("和") }}取平均。{% endif %}{% if own_scale %}各子图的刻度不同。{% endif %}{% if cut %}仅显示前面的水平。{% endif %}
mean:
  en: |
    Mean {{ metric }}{% if along %} against {{ along }}{% endif %}{{ scope }}
    Bars are 95% intervals over the seeds{% if dots %}, and grey dots are single seeds{% endif %}.
  ja: |
    {% if along %}{{ along }}に対する{% endif %}{{ metric }}の平均{{ scope }}線は 95% 信頼区間{% if dots %}、灰色の点は各シードの値{% endif %}を示す。
  zh: |
    {{ metric }}的均值{% if along %}随{{ along }}的变化{% endif %}{{ scope }}线段为 95% 置信区间{% if dots %}，灰点为各随机种子的值{% endif %}。
difference:
  en: |
    {% if ablation %}Ablation: {{ metric }} with one change left out at a time,{% else %}The effect on {{ metric }}{% if along %} against {{ along }}{% endif %},{% endif %}
    {{ "as a ratio to" if ratio else "as a difference from" }} {{ control }}{{ scope }}
    Bars are 95% intervals, paired by seed, and the dashed line marks no effect.
  ja: |
    {% if ablation %}採用した各変更を除いたときの{% endif %}{{ metric }}の、{{ control }}{{ "に対する比" if ratio else "との差" }}{{ scope }}線はシードで対応させた 95% 信頼区間、破線は効果なしを示す。
  zh: |
    {% if ablation %}去掉各项保留的改动后，{% endif %}{{ metric }}与{{ control }}{{ "之比" if ratio else "之差" }}{{ scope }}线段为按随机种子配对的 95% 置信区间，虚线表示无效应。
speedup:
  en: |
    Mean {{ metric }}, speed-up and efficiency against {{ along }}{{ scope }}
    Speed-up is relative to the smallest level, and efficiency is speed-up over the growth in {{ along }}.
    Bars are 95% intervals, and dashed lines mark ideal scaling.
  ja: |
    {{ along }}に対する{{ metric }}の平均と 95% 信頼区間{{ scope }}速度向上率は最小の水準を基準とし、効率はそれを{{ along }}の増加率で割ったものである。破線は理想的なスケーリングを示す。
  zh: |
    {{ metric }}的均值随{{ along }}的变化及其 95% 置信区间{{ scope }}加速比以最小水平为基准，效率为加速比除以{{ along }}的增幅。虚线表示理想扩展。
curve:
  en: |
    Mean {{ metric }} against {{ along }}{{ scope }}
    {% if grid %}There is a point for each {{ grid }} that has data.{% endif %}
    {% if weight and pooled %}Within a seed, the average is weighted by {{ weight }}.{% endif %}
    Bands are pointwise 95% intervals over the seeds.
    {% if sparse %}A hollow point rests on only some seeds, and has no interval.{% endif %}
    {% if diagonal %}On the dashed diagonal the two are equal.{% endif %}
  ja: |
    {{ along }}に対する{{ metric }}の平均{{ scope }}{% if grid %}点はデータのある{{ grid }}ごとである。{% endif %}{% if weight and pooled %}各シード内の平均は{{ weight }}で重み付けした。{% endif %}帯は各点の 95% 信頼区間である。{% if sparse %}白抜きの点は一部のシードのみによるもので、信頼区間はない。{% endif %}{% if diagonal %}破線の対角線上では両者が等しい。{% endif %}
  zh: |
    {{ metric }}的均值随{{ along }}的变化{{ scope }}{% if grid %}每个有数据的{{ grid }}对应一个点。{% endif %}{% if weight and pooled %}每个随机种子内按{{ weight }}加权平均。{% endif %}色带为逐点 95% 置信区间。{% if sparse %}空心点仅来自部分随机种子，没有置信区间。{% endif %}{% if diagonal %}虚线对角线上两者相等。{% endif %}
search:
  en: |
    {{ metric }} of each valid program, in the order in which they were made. Each point is a single measurement, so it has no interval.
  ja: |
    有効な各プログラムの{{ metric }}を、作成した順に示す。各点は単独の測定値であり、信頼区間はない。
  zh: |
    各有效程序的{{ metric }}，按生成顺序排列。每个点都是单次测量值，因此没有置信区间。
