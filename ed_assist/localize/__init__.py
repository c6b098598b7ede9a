"""The trigger localization model of Liu et al. (2023), and the finder that is built on it."""

import os

# By default torch's threads spin while they wait for one another, which makes training up to ten
# times slower when a browser wants a core too. It only takes effect before torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
