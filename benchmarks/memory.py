"""Memory, as the system counts it."""

import resource
import sys


def peak_gigabytes() -> float:
    """This process's peak memory, including brief peaks that sampling would miss."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
