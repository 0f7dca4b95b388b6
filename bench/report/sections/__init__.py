"""The tables and figures of a report, one topic a file."""
