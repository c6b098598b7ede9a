"""What every command and server would load for itself. `processes` loads it once, then forks."""

import gc
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import pandas as pd
import plotly.graph_objects as go
import py3langid
import simplemma
from streamlit.components.v2 import manifest_scanner

from ed_assist import cli

MODULES = [
    "alembic.command",
    "benchmarks.tabs",
    *(f"ed_assist.cli.{module.name}" for module in iter_modules(cli.__path__)),
    "ed_assist.jobs.scan",
    "ed_assist.web.charts",
    "ed_assist.web.gate",
    "ed_assist.web.navigation",
    "psycopg",
    "streamlit.emojis",
    "streamlit.material_icon_names",
    "transformers.models.auto.modeling_auto",
    "transformers.models.auto.tokenization_auto",
    "transformers.models.bert.modeling_bert",
    "uvicorn.protocols.websockets.auto",
]

for name in MODULES:
    import_module(name)
py3langid.classify("Its model is read on first use.")
simplemma.lemmatize("dictionaries", "en")
go.Figure([go.Bar(x=pd.Series([1])), go.Scatter()]).to_json()
# Each server would read every installed package's metadata, to look for components.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)
manifest_scanner.scan_component_manifests()
gc.freeze()  # or a fork's first collection would copy all these objects' memory
