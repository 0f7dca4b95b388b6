import optuna

import bench

SETTING = ["experiment=digits_lt", "method=er"]


def validation_accuracy(trial):
    rate = trial.suggest_float("rate", 0.01, 1, log=True)
    keys = [f"trainer.lr={rate}", "split=validation", "seed=100-102", f"name=trial_{trial.number}"]
    results = bench.run_sweep(*SETTING, *keys, report=False)
    return results.runs["accuracy"].mean()


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(validation_accuracy, n_trials=4)
print(bench.run_sweep(*SETTING, f"trainer.lr={study.best_params['rate']}", "seed=0-2", "name=best"))
