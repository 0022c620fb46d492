"""Runs `module.function argument...`, and saves the steps that it timed in steps.json."""

import json
import pkgutil
import sys
from pathlib import Path

from . import STEPS

pkgutil.resolve_name(f"{__package__}.{sys.argv[1].replace('.', ':')}")(*sys.argv[2:])
Path("steps.json").write_text(json.dumps(STEPS, default=vars))
