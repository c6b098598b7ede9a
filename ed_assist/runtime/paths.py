"""Where the app's own files and the user's projects are."""

import os
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).parents[1]
#: Holds `streamlit_app.py`, `pages/` and `db/`: inside the package in a wheel, else the checkout.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent

#: In a project's folder.
DATABASE_FILE, CACHE_FOLDER = "project.sqlite", "cache"
#: Where this file exists, the project is in the PostgreSQL database that it names.
URL_FILE = "database.url"


def home() -> Path:
    """The folder for the demo and for projects that are created in the browser."""
    return Path(os.environ.get("ED_ASSIST_HOME") or user_data_path("ed-assist", appauthor=False))
