_target_: anchored.Anchored
strength: 0.01
