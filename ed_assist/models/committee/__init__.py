"""A committee of five kinds of detector on one frozen encoder, whose votes propose candidates."""
