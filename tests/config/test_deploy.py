"""The files in deploy/ agree with the product. No image is built."""

import os
import re
import subprocess
import tomllib

import yaml

from config.environment import SOURCE_ROOT
from config.home import Home
from config.launcher import run
from config.launcher.binaries import Binaries
from config.launcher.database_roles import SUPERUSER, connect
from config.launcher.roles import ROLES

DEPLOY = SOURCE_ROOT / "deploy"
COMPOSE = (DEPLOY / "compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
OURS = {name: service for name, service in SERVICES.items() if service["image"] == "tradehelm"}


def test_each_role_is_a_service_whose_command_parses():
    assert OURS.keys() == {*ROLES, "migrate", "tools"}
    for role in ROLES:
        command, *arguments = OURS[role]["command"]
        assert (command, run.parser().parse_args(arguments).role) == ("run", role)


def test_roles_get_the_settings_that_they_need_and_not_the_owners_login():
    known = set(re.findall(r"^#(\w+)=", (SOURCE_ROOT / ".env.example").read_text(), re.M))
    for name, service in OURS.items():
        settings = service["environment"]
        assert {*run.SERVERS, *run.KEYS} <= settings.keys() <= known
        assert ("OWNER" in str(settings)) == (name not in ROLES)


def test_the_example_lists_what_compose_requires():
    listed = re.findall(r"^(\w+)=", (DEPLOY / ".env.example").read_text(), re.M)
    assert set(listed) == set(re.findall(r"\$\{(\w+):\?", COMPOSE))
    optional = re.findall(r"^#(\w+)=(.*)", (DEPLOY / ".env.example").read_text(), re.M)
    assert set(optional) == set(re.findall(r"\$\{(\w+):-(.*?)}", COMPOSE))


def test_the_image_gets_every_package_and_does_not_run_as_root():
    project = tomllib.loads((SOURCE_ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    admitted = re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M)
    assert set(admitted) == {*packages, "README.md", "pyproject.toml", "requirements.txt"}
    assert int(re.findall(r"^USER (\d+)$", (DEPLOY / "Dockerfile").read_text(), re.M)[-1]) > 0


def test_the_script_makes_the_roles_that_up_does(servers):
    """Under other names, since this server has the real ones."""
    home = Home.current()
    psql = [Binaries.current().bin / "psql", "-X", "-vON_ERROR_STOP=1", "-U", SUPERUSER]
    subprocess.run(
        [*psql, "-h", home.postgres_socket.parent, "-o", os.devnull],
        input=(DEPLOY / "roles.sql").read_text().replace("tradehelm", "deployed"),
        env={"OWNER_PASSWORD": "it's", "WEB_PASSWORD": "b"},
        text=True,
        check=True,
    )

    def made(name):
        with connect(home, SUPERUSER, name) as database:
            query = """
                SELECT replace(rolname, current_database(), ''), rolcanlogin, rolsuper,
                    rolbypassrls, pg_has_role(r.oid, current_database() || '_app', 'MEMBER'),
                    r.oid = datdba, to_regtype('vector') IS NOT NULL
                FROM pg_roles r, pg_database
                WHERE datname = current_database() AND starts_with(rolname, datname) ORDER BY 1
            """
            return database.execute(query).fetchall()

    assert len(made("deployed")) == 3
    assert made("deployed") == made("tradehelm")
