"""Tells tests from other files by their usual names."""

import re

_FOLDER = re.compile(
    r"(?i:tests?|specs?|e2e|cypress|testdata|test[-_]data|(?:unit|integration)[-_]?tests?)"
    r"|__(?:tests?|mocks|snapshots|fixtures)__|androidTest|.+\.\w*Tests?|[A-Z]\w*Tests"
)
_FILE = re.compile(
    r"tests?(?:[-_].*)?\.\w+"  # test_cart.py, tests.rs
    r"|.+[-_.](?:tests?|unittest|cy)\.\w+"  # cart_test.go, cart.test.ts
    r"|.+(?:\.spec\.[cm]?[jt]sx?|_spec\.(?:rb|lua|cr))"
    r"|(?:Test[A-Z]\w*|\w+(?:Tests?|Spec))\.(?:java|kt|scala|groovy|cs|swift|php|cpp)"
    r"|conftest\.py|.+\.(?:snap|bats|feature)"
)


def is_test(name: str) -> bool:
    """Tell whether a file is a test, or a helper or data of tests. The name starts at the project's root."""
    *folders, file_name = name.split("/")
    return bool(_FILE.fullmatch(file_name)) or any(map(_FOLDER.fullmatch, folders))
