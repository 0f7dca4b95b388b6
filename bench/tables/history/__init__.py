"""Features of a row from the earlier rows of the same customer, plane or terminal. docs/events.md lists them."""
