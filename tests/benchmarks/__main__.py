"""``python tests/benchmarks [MODULE [PART...]]`` times entrotex; with no name, all of it."""

import importlib
import os
import platform
import sys

from entrotex import __version__, _kernels

MODULES = [
    "peers",
    "defaults",
    "inputs",
    "estimates",
    "volumes",
    "doors",
    "workflows",
    "tile_parts",
    "comparisons",
]

print(
    f"entrotex {__version__}, {platform.machine()}, {os.cpu_count()} cores,",
    _kernels.instruction_set(),
)
for name in sys.argv[1:2] or MODULES:
    print(f"\n## {name}", flush=True)
    importlib.import_module(name).main()
