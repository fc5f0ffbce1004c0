"""A model as one SQL expression."""

from phishtree.render.sql.expression import to_sql

__all__ = ["to_sql"]
