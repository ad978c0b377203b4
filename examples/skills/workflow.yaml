# ari skills-list --config examples/skills/workflow.yaml
# ari run GOAL.md --config examples/skills/workflow.yaml
skills:
  - name: units
    path: units
    description: Converts durations and counts words.
    phase: bfts

extra_stages:
  - stage: paper_length
    skill: units
    tool: count_words
    depends_on: render_paper
    inputs: {text_from: full_paper.tex}
    output_file: paper_length.json
