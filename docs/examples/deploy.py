import numpy as np
import pandas as pd

import bench

rng = np.random.default_rng(0)
fraud = rng.random(5000) < 0.1
orders = pd.DataFrame({"amount": rng.lognormal(3 + 2 * fraud), "shop": rng.choice(["web", "app"], 5000)})
orders["label"] = np.where(fraud, "fraud", "ok")
orders[:2000].to_csv("orders.csv", index=False)

results = bench.run_sweep(
    "experiment=prequential", "dataset.path=orders.csv", "learner=grove,prototypes", "save=[model]"
)
best = results.runs.sort_values("balanced_accuracy").iloc[-1]
results.predictor(best["run_id"]).save("orders.skew")
print(f"Saved {best['learner']} as orders.skew.")

predictor, log = bench.Predictor.load("orders.skew"), []
for start in range(2000, 5000, 50):
    new = orders[start : start + 50]
    log.append(pd.DataFrame({"time": new.index, "label": new["label"], "prediction": predictor.predict(new)}))
    predictor.learn(new, new["label"])
pd.concat(log).to_csv("log.csv", index=False)
print(bench.monitor(pd.concat(log), since=2500, threshold=5))
