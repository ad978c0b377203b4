# `ari settings --all` lists every setting. Keys do not go here: put them in the shell, or in a .env file.

# Without a model named, ARI uses a provider whose key is set, a running Ollama, or its embedded model.
# llm:
#   model: anthropic/claude-sonnet-4-6

budget:
  usd: 5  # the most that a run spends on models

bfts:
  max_total_nodes: 8  # experiments in the search
  max_parallel_nodes: 2

claim_gate_policy:
  mode: warn  # strict: no PDF while a number is unverified
