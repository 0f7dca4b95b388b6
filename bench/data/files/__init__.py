"""Readers of users' files."""

from bench.data.files.source import load

__all__ = ["load"]
