"""Takes learners through scenarios. Nothing here knows of files or processes."""
