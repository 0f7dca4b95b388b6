# The learner's own choice. The built-in table learners treat the classes as equally important.
