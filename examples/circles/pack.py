"""Equal circles on a grid, six to a row."""

import json
from pathlib import Path

circles = [[(index % 6 + 0.5) / 6, (index // 6 + 0.5) / 6, 1 / 12] for index in range(26)]
Path("packing.json").write_text(json.dumps(circles))
