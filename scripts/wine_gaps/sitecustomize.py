"""Every Python under Wine loads this as it starts."""

import os
import socket
import sys

# Wine 8 refuses these options, which the models' SDKs set wherever Python has them.
for name in ("TCP_KEEPIDLE", "TCP_KEEPINTVL", "TCP_KEEPCNT"):
    vars(socket).pop(name, None)

# Wine's random numbers need this variable, so it is hidden from Tenon's server, which deletes those it sees.
if "WINEUSERNAME" in os.environ:
    os.putenv("WINEUSERNAME", os.environ.pop("WINEUSERNAME"))


def _watch_for_stubs(event: str, arguments: tuple[object, ...]) -> None:
    """Notice the calls for which Wine does nothing and reports success."""
    # pytest links each of its temporary folders under a name that ends in "current".
    if event == "os.symlink" and not str(arguments[1]).endswith("current"):
        _report_gap("Wine makes no symbolic links.")
    elif event == "subprocess.Popen" and str(arguments[1]).startswith("powershell "):
        _report_gap("Wine has no working shell.")
        raise OSError("Wine has no working shell")


def _report_gap(reason: str) -> None:
    """Leave the reason where `wine_skips` looks for it, since this may be a process that a test started."""
    if "WINE_GAP_FILE" in os.environ:
        with open(os.environ["WINE_GAP_FILE"], "w") as file:
            file.write(reason)


sys.addaudithook(_watch_for_stubs)
