"""Says which packages the agent lacks, without the cost of importing them."""

import sys
from importlib.util import find_spec

missing = [name for name in ("langgraph", "openai") if find_spec(name) is None]
if missing:
    sys.exit(f"Python lacks {' and '.join(missing)}: pip install -r requirements.txt")
