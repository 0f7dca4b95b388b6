"""A stored run's held-out samples, read again from its data as the version that stored it read them."""
