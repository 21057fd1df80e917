import pytest

from tenon_cli.main import COMMANDS, _parse


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_script_has_every_command_with_its_flags_and_choices(shell, capsys):
    args = _parse(["completion", shell])
    assert args.run(args) == 0
    script = capsys.readouterr().out
    assert [word for word in (*COMMANDS, "keep-files", "vscode") if word not in script] == []
