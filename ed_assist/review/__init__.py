"""Review: the rule that turns verdicts into labels, the queue of cards, and progress."""
