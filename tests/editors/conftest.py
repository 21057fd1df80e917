import pytest

from support.neovim import Neovim, open_shared


@pytest.fixture(scope="module")
def shared_nvim(tmp_path_factory, request):
    with open_shared(tmp_path_factory.mktemp("nvim"), **request.module.SHARED_NVIM) as editor:
        yield editor


@pytest.fixture
def nvim(request):
    """A new Neovim, or one for the whole module if that has its options in `SHARED_NVIM`."""
    if hasattr(request.module, "SHARED_NVIM"):
        editor = request.getfixturevalue("shared_nvim")
        yield editor
        editor.reset()
    else:
        editor = Neovim(request.getfixturevalue("project"), request.getfixturevalue("service"))
        yield editor
        editor.quit()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that share a Neovim on one worker, and in order."""
    for item in items:
        if hasattr(item.module, "SHARED_NVIM"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
