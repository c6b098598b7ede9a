"""The web app: its server, and what its pages share."""
