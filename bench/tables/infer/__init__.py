"""From cells to the columns of a schema. No other code guesses what a column holds."""
