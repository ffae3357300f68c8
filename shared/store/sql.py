"""The few places where SQLite and PostgreSQL need different SQL for one query."""

import functools
from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import Any

import msgspec
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Connection,
    Dialect,
    Table,
    Text,
    bindparam,
    literal,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.base import Executable
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.elements import ClauseElement, ColumnElement
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeDecorator, TypeEngine


class AnyText(TypeDecorator[str]):
    """Text from outside. PostgreSQL cannot hold NUL, so it is stored as the symbol for it."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and without_nul(value)


def without_nul(text: str) -> str:
    return text.replace("\0", "␀")


class _List(TypeDecorator[Sequence[Any]]):
    impl = Text
    cache_ok = True

    def __init__(self, of: type[BigInteger | Text] = BigInteger) -> None:
        super().__init__()
        self.of = of

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else dialect.type_descriptor(ARRAY(self.of))

    def process_bind_param(self, value: Sequence[Any] | None, dialect: Dialect) -> Any:
        return _as_json(value) if dialect.name == "sqlite" else value


def _as_json(values: object) -> str:
    return msgspec.json.encode(values).decode()


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    return f"{column} = ANY({values})"


def among(column: ColumnElement[Any], listed: str | Collection[Any]) -> ColumnElement[bool]:
    """`column IN listed`, as one prepared statement for lists of every length.

    `listed` is the integers or texts, or the name of a parameter that will hold them.
    """
    kind = _List(Text if isinstance(column.type, Text) else BigInteger)
    if isinstance(listed, str):
        return _Among(column, bindparam(listed, type_=kind))
    return _Among(column, literal(list(listed), kind))


class _Each(FunctionElement[int]):
    inherit_cache = True


@compiles(_Each)
def _each(element: _Each, compiler: SQLCompiler, **options: Any) -> str:
    values = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"json_each({values})"
    return f"unnest({values}) AS value"


def each(parameter: str) -> FunctionElement[int]:
    """A list of integers as a table with the column `value`."""
    return _Each(bindparam(parameter, type_=_List()))


class _Position(FunctionElement[int]):
    inherit_cache = True
    type = BigInteger()


@compiles(_Position)
def _position(element: _Position, compiler: SQLCompiler, **options: Any) -> str:
    whole, part = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"instr({whole}, {part})"
    return f"pg_catalog.position({whole}, {part})"


def has_field(
    document: ColumnElement[bytes], name: str, value: str | bool | None
) -> ColumnElement[bool]:
    """Whether JSON that msgspec wrote has that field with that value, at any depth.

    The bytes are searched, since PostgreSQL cannot parse JSON that has a NUL. No text in the
    document can pass for a field, because its quotation marks are escaped.
    """
    return _Position(document, literal(msgspec.json.encode({name: value})[1:-1])) > 0


def has_object(document: ColumnElement[bytes], name: str, /, **first: str) -> ColumnElement[bool]:
    """As `has_field`, for a field whose value is an object that begins with those fields."""
    return _Position(document, literal(msgspec.json.encode({name: first})[1:-2])) > 0


def execute_many(
    db: Connection, statement: ClauseElement, records: Sequence[dict[str, Any]]
) -> int:
    """For values that need no conversion, where preparing them would cost more than the SQL.

    Gives how many rows were changed, which PostgreSQL tells only for a single record.
    """
    sql, in_order = _compiled(statement, db.dialect, tuple(records[0]))
    if db.dialect.name == "sqlite":
        driver: Any = db.connection.dbapi_connection
        return int(driver.executemany(sql, map(in_order, records)).rowcount)
    return db.exec_driver_sql(sql, list(map(in_order, records))).rowcount


@functools.lru_cache(maxsize=64)
def _compiled(
    statement: ClauseElement, dialect: Dialect, keys: tuple[str, ...]
) -> tuple[str, "itemgetter[Any]"]:
    compiled = statement.compile(dialect=dialect, column_keys=list(keys))
    assert isinstance(compiled, SQLCompiler)
    return compiled.string, itemgetter(*compiled.positiontup or ())


def fetch(db: Connection, statement: Executable, given: Mapping[str, Any]) -> Sequence[Any]:
    """The records of a constant statement, as tuples. For the queries that every row is part of.

    As in `execute_many`, no value may need conversion, but for the lists of `among` and `each`.
    """
    if db.dialect.name != "sqlite":
        return db.execute(statement, given).all()
    compiled = _compiled_whole(statement, db.dialect)
    named = compiled.construct_params(given)
    values = (named[name] for name in compiled.positiontup or ())
    plain = [_as_json(value) if isinstance(value, list) else value for value in values]
    driver: Any = db.connection.dbapi_connection
    return list(driver.execute(compiled.string, plain))


@functools.lru_cache(maxsize=64)
def _compiled_whole(statement: ClauseElement, dialect: Dialect) -> SQLCompiler:
    compiled = statement.compile(dialect=dialect)
    assert isinstance(compiled, SQLCompiler)
    return compiled


def upsert(db: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return _insert(db.dialect.name, table)


@functools.cache
def _insert(dialect: str, table: Table) -> Any:
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)
