-- An older storage version, so that a client need not be as new as labbook's DuckDB.
ATTACH {path} AS export (TYPE duckdb, STORAGE_VERSION 'v1.2.0');
{schemas}
