"""The stored project. Only this package knows SQL; its functions take an open connection."""
