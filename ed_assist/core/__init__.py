"""Plain frozen values that every part shares: the corpus, items, verdicts and edits."""
