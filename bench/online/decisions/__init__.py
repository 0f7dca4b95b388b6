"""From a learner's probabilities to those of the recent mix, and from these to a class. See docs/decisions.md."""
