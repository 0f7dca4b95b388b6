class TorchLearner:
    """The base of bench.Learner, by which the engine knows one without importing torch."""
