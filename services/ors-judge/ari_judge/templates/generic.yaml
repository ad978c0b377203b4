id: generic
version: "1"
venue: Any venue
mode: agent_benchmark
