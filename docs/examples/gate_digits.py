"""Write predictions.csv for the gate: two models of scikit-learn's digits, of which the newer saw few 8s."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

digits = load_digits()
x, x_test, y, y_test = train_test_split(digits.data / 16, digits.target, test_size=0.6, random_state=0)
kept = (y != 8) | (np.random.default_rng(0).random(len(y)) < 0.15)
old, new = LogisticRegression(max_iter=500).fit(x, y), LogisticRegression(max_iter=500).fit(x[kept], y[kept])

table = pd.DataFrame({"label": y_test, "old": old.predict(x_test)})
table.join(pd.DataFrame(new.predict_proba(x_test)).add_prefix("new_")).to_csv("predictions.csv", index=False)
print("Wrote predictions.csv.")
