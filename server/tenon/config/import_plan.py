"""What an import would copy, before it does."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tenon.config.json_files import read_json
from tenon.config.store import write_private
from tenon.core.errors import UsageError


@dataclass
class ImportPlan:
    write: Callable[[], list[str]]  # gives lines for the user
    copied: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def read(self, source: Path) -> dict[str, Any]:
        """Read another tool's file. A broken one is noted as skipped, so that it stops no other's import."""
        try:
            return read_json(source)
        except UsageError as error:
            self.skipped.append(str(error))
            return {}


def rewrite(target: Path, document: dict[str, Any]) -> list[str]:
    report = []
    if target.exists():
        backup = shutil.copy(target, f"{target}.bak")
        report.append(f"The earlier file, with any comments, is kept as {backup}")
    write_private(target, json.dumps(document, indent=2, ensure_ascii=False) + "\n")  # Entries hold keys.
    return [*report, f"Wrote {target}."]
