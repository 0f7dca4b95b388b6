_target_: null  # the store has every run already
