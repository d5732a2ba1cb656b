import pytest

from labbook.engine.connection import connect
from labbook.engine.quoting import literal
from labbook.errors import RefusedError
from labbook.readers import Options, read


@pytest.fixture(scope="session")
def connection():
    with connect() as opened:
        yield opened


class Read:
    """A reading, and its parts as the view `t`."""

    def __init__(self, connection, reading):
        self.connection = connection
        self.reading = reading
        self.columns = reading.columns
        self.remarks = "\n".join(reading.remarks)
        self.scan = f"read_parquet({literal(reading.parts)}, hive_partitioning = false)"
        # Whatever a test reads, the declared types and counts must be those of the files.
        stored = {name: kind for name, kind, *_ in self.sql("DESCRIBE FROM t")}
        assert stored == {name: str(connection.sqltype(kind)) for name, kind in self.columns.items()}
        assert self.one("count(*)") == reading.rows

    def sql(self, query):
        self.connection.execute(f"CREATE OR REPLACE VIEW t AS FROM {self.scan}")
        return self.connection.execute(query).fetchall()

    def one(self, expressions):
        (row,) = self.sql(f"SELECT {expressions} FROM t")
        return row if len(row) > 1 else row[0]

    def column(self, expression):
        return [value for (value,) in self.sql(f"SELECT {expression} FROM t")]

    @property
    def rows(self):
        return self.sql("FROM t")


@pytest.fixture
def reads(connection, tmp_path_factory):
    def run(sources, *, set_columns=None, existing=None, key=(), progress=None, **options):
        scratch = tmp_path_factory.mktemp("scratch")
        given = {"set_columns": set_columns, "existing": existing, "key": key, "progress": progress}
        return Read(connection, read(sources, connection, scratch, options=Options(**options), **given))

    return run


@pytest.fixture
def refusal(reads):
    def run(*arguments, **options):
        with pytest.raises(RefusedError) as refused:
            reads(*arguments, **options)
        return str(refused.value)

    return run


@pytest.fixture
def saved(tmp_path):
    def save(content, name="runs.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
