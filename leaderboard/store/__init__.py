"""Record files, the DuckDB database that is built from them, and the queries on it."""
