"""The one way in for tables: cells, the schema that is inferred from them, and what is read by it."""
