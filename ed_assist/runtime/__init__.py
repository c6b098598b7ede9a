"""Where and how work runs: devices, workers, safe writes and progress."""

import os

# By default torch's threads spin while they wait for one another, which makes training up to ten
# times slower when a browser wants a core too. A brief spin keeps most of the speed on an idle
# machine. Both settings only take effect before torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# On Linux, torch then asks for large tensors in large pages, which saves most page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# Otherwise transformers would ask a public service to convert a model without safetensors weights,
# and that service would open a pull request on the model's page.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
