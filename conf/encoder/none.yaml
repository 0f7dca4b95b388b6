# The learner sees the inputs as they are.
