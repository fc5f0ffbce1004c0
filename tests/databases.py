"""The four databases that exported SQL is run in, behind one small interface.

PostgreSQL and MariaDB are real servers, started in a new folder and reached only through a socket there.
"""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path

import duckdb
import psycopg
import pymysql
import pytest

START_SECONDS = 120


class Database:
    dialect = None
    quote = '"'
    placeholder = "?"
    text_type = "TEXT"
    timestamp_type = "TIMESTAMP"

    def __init__(self, connection):
        self.cursor = connection.cursor()

    def run(self, statement):
        self.cursor.execute(statement)

    def load(self, records, types=None):
        """Make the table `t`. A column's type follows from its values, unless it is in `types`."""
        names = list(records[0])
        types = {name: self._type_of([record[name] for record in records]) for name in names} | (types or {})
        columns = [
            f"{self.quote}{name.replace(self.quote, 2 * self.quote)}{self.quote} {types[name]}" for name in names
        ]
        self.run("DROP TABLE IF EXISTS t")
        self.run(f"CREATE TABLE t (row_at INTEGER, {', '.join(columns)})")
        row = f"({', '.join([self.placeholder] * (len(names) + 1))})"
        values = [self.stored(value) for at, record in enumerate(records) for value in (at, *record.values())]
        self.cursor.execute(f"INSERT INTO t VALUES {', '.join([row] * len(records))}", values)

    def select(self, expression):
        """A value for each row, or a list where there are several expressions."""
        self.run(f"SELECT {expression} FROM t ORDER BY row_at")
        return [row[0] if len(row) == 1 else list(row) for row in self.cursor.fetchall()]

    def stored(self, value):
        return value

    def _type_of(self, values):
        kinds = {type(value) for value in values if value is not None}
        plain = {bool: "BOOLEAN", int: "BIGINT", date: "DATE", datetime: self.timestamp_type, str: self.text_type}
        return (
            plain.get(kinds.pop(), "DOUBLE PRECISION") if len(kinds) == 1 else "DOUBLE PRECISION" if kinds else "TEXT"
        )


class SQLite(Database):
    dialect = "sqlite"

    def stored(self, value):
        return value.isoformat() if isinstance(value, date) else value


class DuckDB(Database):
    dialect = "duckdb"


class PostgreSQL(Database):
    dialect = "postgresql"
    placeholder = "%s"


class MariaDB(Database):
    dialect = "mysql"
    quote = "`"
    placeholder = "%s"
    text_type = "VARCHAR(200)"
    timestamp_type = "DATETIME(6)"

    def stored(self, value):
        return value if value == value else None  # It has no NaN.


@contextmanager
def open_sqlite():
    yield SQLite(sqlite3.connect(":memory:"))


@contextmanager
def open_duckdb():
    database = DuckDB(duckdb.connect())
    database.run("SET TimeZone = 'Asia/Kolkata'")
    yield database


@contextmanager
def open_postgresql():
    programs = _program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
    with _folder_for("postgres") as (folder, user):
        data = folder / "data"
        set_up = [programs / "initdb", data, "--no-sync", "--username=test", "--encoding=UTF8", "--locale=C"]
        serve = [programs / "postgres", "-D", data, "-k", folder, "-F", "-h", "", "-c", "TimeZone=Asia/Kolkata"]
        serve += ["-c", "jit=off"]  # Compiling a large expression takes far longer than running it.

        def connect():
            return psycopg.connect(host=str(folder), user="test", dbname="postgres", autocommit=True)

        with _server(set_up, serve, folder, user, connect) as connection:
            yield PostgreSQL(connection)


@contextmanager
def open_mariadb():
    server = _program("mariadbd", "/usr/sbin")
    with _folder_for("mysql") as (folder, user):
        options = ["--no-defaults", f"--datadir={folder / 'data'}", "--innodb-log-file-size=8M"]
        set_up = [_program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal"]
        serve = [server, *options, f"--socket={folder / 'socket'}", "--skip-networking", "--default-time-zone=+05:30"]
        serve += ["--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0"]

        def connect():
            return pymysql.connect(unix_socket=str(folder / "socket"), user="root", autocommit=True)

        with _server(set_up, serve, folder, user, connect) as connection:
            database = MariaDB(connection)
            database.run("CREATE DATABASE exports")
            database.run("USE exports")
            yield database


OPENERS = {"sqlite": open_sqlite, "duckdb": open_duckdb, "postgresql": open_postgresql, "mysql": open_mariadb}


def _program(name, *other_folders):
    """Skip the test where the server is not installed, except in CI, where a skip would hide that nothing ran."""
    path = shutil.which(name, path=os.pathsep.join([*map(str, other_folders), os.environ["PATH"]]))
    if path is None:
        give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        give_up(f"needs {name}")
    return Path(path).resolve()


@contextmanager
def _folder_for(account):
    """Neither server runs as root, so root lends the folder to the server's own account."""
    user = account if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), user


@contextmanager
def _server(set_up, serve, folder, user, connect):
    log = folder / "log"
    with log.open("w") as file:
        options = {"user": user, "cwd": folder, "stdout": file, "stderr": file}
        assert subprocess.run(set_up, **options).returncode == 0, log.read_text()
        process = subprocess.Popen(serve, **options)
    try:
        with _connect_when_ready(connect, process, log) as connection:
            yield connection
    finally:
        process.terminate()
        process.wait()


def _connect_when_ready(connect, process, log):
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return connect()
        except (psycopg.OperationalError, pymysql.OperationalError):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
