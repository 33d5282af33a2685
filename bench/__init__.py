"""The benchmarks: `python -m bench --help`. They start their servers and databases as the tests do."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
