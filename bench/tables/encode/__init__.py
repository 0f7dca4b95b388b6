"""From a Table to the numbers that a learner takes."""
