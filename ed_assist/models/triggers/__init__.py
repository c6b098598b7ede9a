"""The trigger localization model of Liu et al. (2023), and the finder that is built on it."""
