import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from config.errors import CommandFailed
from config.home import Home


def test_the_secret_key_is_private_and_the_same_for_racing_callers(tmp_path):
    home = Home(tmp_path / "new")
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: home.secret_key(), range(32)))
    assert keys == {home.secret_key()}
    assert len(home.secret_key()) >= 50
    assert [(file.name, stat.S_IMODE(file.stat().st_mode)) for file in home.path.iterdir()] == [
        ("secret_key", 0o600)
    ]
    assert Home(tmp_path / "other").secret_key() not in keys


def test_urls_differ_between_homes_and_create_nothing(tmp_path):
    homes = [Home(tmp_path / name) for name in ("a", "b", "a b", "a  b")]
    urls = {url for h in homes for url in (h.database_url, h.database_owner_url, h.redis_url)}
    assert len(urls) == 12
    assert list(tmp_path.iterdir()) == []


def test_socket_paths_fit_whatever_the_length_of_the_home():
    homes = [Home("/" + "x" * length) for length in range(1, 200)]
    assert max(len(str(home.postgres_socket)) for home in homes) <= 103


def test_a_link_to_a_home_is_the_same_home(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    assert Home(tmp_path / "link").redis_url == Home(tmp_path / "real").redis_url


def test_a_users_default_home_is_in_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("TRADEHELM_HOME", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert Home.current().path == tmp_path / "tradehelm"


def test_an_unusable_home_says_what_to_set(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CommandFailed, match="Set TRADEHELM_HOME"):
        Home(tmp_path / "file").secret_key()


def test_another_users_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(CommandFailed, match="belongs to another user"):
        Home(tmp_path).folder("run")
