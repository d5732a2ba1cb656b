import duckdb
from jobs import serve


def record(path):
    typed = f"read_csv('{path}', sample_size = -1)"
    duckdb.execute(f"COPY (FROM {typed}) TO 'episodes.parquet' (COMPRESSION zstd)")


def counts(files, group, outcome):
    query = f"SELECT {group}, count_if({outcome}), count({outcome}) FROM '{files}' GROUP BY ALL"
    return {name: counted for name, *counted in duckdb.execute(query).fetchall()}


serve(globals())
