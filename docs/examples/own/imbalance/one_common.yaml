_target_: two_rounds.one_common
rest: 0.1
