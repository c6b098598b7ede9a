"""The re-annotation study: people, rounds, agreement, audits, releases and the report."""
