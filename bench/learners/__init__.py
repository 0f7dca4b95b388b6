"""The `learner` group, and the parts that learners are made of."""
