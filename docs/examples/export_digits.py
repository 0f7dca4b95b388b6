"""Save scikit-learn's digits, with words for labels, in each format that dataset=file reads."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits

digits = load_digits()
words = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])[digits.target]

table = pd.DataFrame(digits.data, columns=digits.feature_names).assign(label=words)
table.to_csv("digits.csv", index=False)
table.to_parquet("digits.parquet")
np.savez("digits.npz", x=digits.data, label=words)
for number, (image, word) in enumerate(zip(digits.images, words, strict=True)):
    Path("digits", word).mkdir(parents=True, exist_ok=True)
    Image.fromarray((image * 255 / 16).astype(np.uint8)).save(f"digits/{word}/{number:04}.png")
print("Wrote digits.csv, digits.parquet, digits.npz and the folder digits.")
