"""What the formats share: finding and loading files, and reading and editing their syntax."""
