"""Where the code is, and the `.env` file that adds to the process's variables."""

import os
from pathlib import Path

from config.errors import CommandFailed

SOURCE_ROOT = Path(__file__).resolve().parent.parent


def is_checkout() -> bool:
    return (SOURCE_ROOT / "manage.py").is_file() and (SOURCE_ROOT / "pyproject.toml").is_file()


def load_environment() -> None:
    """Add the variables of `.env` to `os.environ`. Real ones win, and empty means unset."""
    _drop_empty_variables()
    chosen = os.environ.get("TRADEHELM_ENV_FILE")
    if chosen == os.devnull:
        return
    file = Path(chosen) if chosen else (SOURCE_ROOT if is_checkout() else Path()) / ".env"
    # Some people keep a virtual environment in a folder called .env.
    if not chosen and not os.path.isfile(file):  # noqa: PTH113 (Path.is_file can raise)
        return

    import environ

    try:
        with file.open(encoding="utf-8-sig") as lines:
            environ.Env.read_env(lines)
    except (OSError, UnicodeError) as error:
        raise CommandFailed(f"Cannot read the settings in {file}: {error}") from error
    _drop_empty_variables()


def _drop_empty_variables() -> None:
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
