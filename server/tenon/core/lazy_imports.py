"""On Python 3.15, loads only those parts of the large libraries that Tenon uses."""

import contextlib
import importlib
import sys
from types import ModuleType

# The SDKs alone import thousands of classes. Any other package may count on its imports' side effects.
_LIBRARIES = {
    *("anthropic", "openai", "httpx2", "httpcore2", "anyio", "opentelemetry"),
    *("bs4", "chardet", "filelock", "pathspec"),
}
_LOADED_AHEAD = ("anthropic", "openai", "mcp")  # by threads, beside other work
# The standard library marks these imports as lazy itself, but a filter overrules such marks.
_LAZY_IN_THE_STANDARD_LIBRARY = {
    "_colorize",
    "concurrent.futures.process",
    "concurrent.futures.interpreter",
}


def import_lazily(*, own_modules: bool = False) -> None:
    """Turn lazy imports on.

    `own_modules` is for a short run. In a long one, an upgrade could change them before they load.
    """

    def is_lazy(importer: str | None, imported: str, *_: object) -> bool:
        package = (importer or "").partition(".")[0]
        if package in ("tenon", "tenon_cli"):
            return own_modules and imported.partition(".")[0] not in _LOADED_AHEAD
        return package in _LIBRARIES or imported in _LAZY_IN_THE_STANDARD_LIBRARY

    if sys.version_info >= (3, 15):
        sys.set_lazy_imports_filter(is_lazy)
        sys.set_lazy_imports("all")


def import_without(package: str, unused_module: str) -> None:
    """Import a package that takes `*` from a module which Tenon never uses. A star import is never lazy.

    The package lacks that module's names afterwards, but the module itself can still be imported.
    """
    if sys.version_info >= (3, 15) and sys.get_lazy_imports() == "all" and package not in sys.modules:
        sys.modules[unused_module] = ModuleType(unused_module)
        try:
            # If a later release needs those names, the next import of the package loads all of it.
            with contextlib.suppress(ImportError, AttributeError, KeyError, NameError):
                importlib.import_module(package)
        finally:
            del sys.modules[unused_module]
