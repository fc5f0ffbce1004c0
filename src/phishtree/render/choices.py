"""The choices that exports offer. It imports nothing heavy, so the command line's help can list them."""

from typing import Literal

SqlOutput = Literal["class", "probability", "leaf"]
SqlDialect = Literal["sqlite", "duckdb", "postgresql", "mysql"]
