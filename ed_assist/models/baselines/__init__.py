"""The methods that the finder is compared with. `base.py` says how to write one."""
