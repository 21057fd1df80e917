"""An import-linter contract that lists what may be imported, so that a new module is private by default."""

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


class AllowedImports(Contract):
    """Of Tenon's modules, the `importers` may import only each other and the `allowed` ones."""

    importers = fields.ListField(subfield=fields.StringField())
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        importers = _with_descendants(graph, self.importers)
        # Importing a package such as `tenon` runs its `__init__` alone, which has the version.
        allowed = {"tenon", *importers, *_with_descendants(graph, self.allowed)}
        violations = []
        for importer in sorted(importers):
            for imported in sorted(graph.find_modules_directly_imported_by(importer) - allowed):
                if imported.startswith("tenon."):
                    violations.append(f"{importer} -> {imported}")
        return ContractCheck(kept=not violations, metadata={"violations": violations})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for violation in check.metadata["violations"]:
            output.print_error(violation)


def _with_descendants(graph: ImportGraph, names: list[str]) -> set[str]:
    return set(names).union(*map(graph.find_descendants, names))
