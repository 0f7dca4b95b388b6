_target_: two_rounds.two_rounds
