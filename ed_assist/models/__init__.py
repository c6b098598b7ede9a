"""The models. Nothing here knows the database, so each works on plain documents."""
