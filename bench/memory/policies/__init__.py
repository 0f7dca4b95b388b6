"""The `memory` group: one policy a file."""
