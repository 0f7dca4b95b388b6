_target_: bench.Grove
balanced: true  # it decides as if the classes were equally common; false: for the most probable class
