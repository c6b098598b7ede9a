"""The experiments of Liu et al. (2023), on any corpus."""
