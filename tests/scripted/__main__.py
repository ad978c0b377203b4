import sys

from tests.scripted.server import ScriptedModel

server = ScriptedModel(int(sys.argv[1]))
print(f"ARI_MODEL=openai/scripted ARI_LLM_API_BASE={server.url}", flush=True)
server.serve_forever()
