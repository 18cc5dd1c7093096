"""The timing suite. asv runs it as it is, and pytest-benchmark through `tests/perf/test_suite.py`.

asv imports it as the package `suite`, beside the commit that it has installed. So it imports
nothing else of `tests`.
"""

import os

import platformdirs

os.environ.setdefault("FIELDBENCH_CACHE", platformdirs.user_cache_dir("fieldbench-timing"))
