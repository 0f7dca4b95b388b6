"""From a file or a frame to its cells."""
