import pytest

from tenon.workspace.bounds import Bounds

SECRET = """
    .env .ENV .env~ .env-prod .env_local .env.local prod.env Prod.ENV prod.env.bak app.env.local .envrc.local
    #.env# ..env.swp .env.swp ID_RSA server.PEM server.key~ .netrc.old .id_rsa.swp terraform.tfstate.backup
    .kube/config .AWS/credentials .Ssh/known .docker/config.json .config/gcloud/a.db Private/Notes.txt
"""
ORDINARY = """
    .env.example .env.sample example.env .env-template environment.py .environment env.ts next-env.d.ts
    vite.env.d.ts id_rsa.pub keys.py .docker/Dockerfile config.json .env/lib/site.py src/kube/config
"""


@pytest.mark.parametrize("name", (SECRET + ORDINARY).split())
def test_a_secret_is_known_by_its_name_in_any_case(tmp_path, name):
    (tmp_path / ".tenonignore").write_text("private/\n")
    assert Bounds(tmp_path).is_secret(tmp_path / name) == (name in SECRET.split())
