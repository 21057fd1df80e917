"""On Python 3.15, loads only those parts of the large libraries that Tenon uses."""

import sys

# The SDKs alone import thousands of classes. Any other package may count on its imports' side effects.
_LIBRARIES = {
    *("anthropic", "openai", "httpx2", "httpcore2", "anyio", "opentelemetry"),
    *("bs4", "chardet", "filelock", "pathspec"),
}
_LOADED_AHEAD = ("anthropic", "openai", "mcp")  # by threads, beside other work


def import_lazily(*, own_modules: bool = False) -> None:
    """Turn lazy imports on.

    `own_modules` is for a short run. In a long one, an upgrade could change them before they load.
    """

    def is_lazy(importer: str | None, imported: str, *_: object) -> bool:
        package = (importer or "").partition(".")[0]
        if package in ("tenon", "tenon_cli"):
            return own_modules and imported.partition(".")[0] not in _LOADED_AHEAD
        return package in _LIBRARIES

    if sys.version_info >= (3, 15):
        sys.set_lazy_imports_filter(is_lazy)
        sys.set_lazy_imports("all")
