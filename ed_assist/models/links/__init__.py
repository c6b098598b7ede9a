"""Missed temporal links, after Ning, Yu, Fan and Roth (2018)."""

#: For one document.
SOLVER_SECONDS = 60.0
