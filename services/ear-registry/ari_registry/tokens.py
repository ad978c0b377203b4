"""Tokens. Only their hashes are kept."""

import hashlib
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from ari_registry.store import open_layout
from ari_shared.base.errors import BadInput, Unavailable
from ari_shared.base.local_secrets import new_secret
from ari_shared.base.operations import Data
from ari_shared.config.visibility import timestamp

Scope = Literal["read", "write"]

# `tokens` is ARI 0.9's table, unchanged; what is new has a table of its own.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS tokens (
    id TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, user TEXT NOT NULL, created_at TEXT NOT NULL, revoked_at TEXT
);
CREATE TABLE IF NOT EXISTS token_limits (id TEXT PRIMARY KEY, expires_at TEXT, scope TEXT NOT NULL);
"""
_SELECT = """
SELECT id, user, created_at, revoked_at, expires_at, coalesce(scope, 'write') AS scope
FROM tokens LEFT JOIN token_limits USING (id)
"""


class Token(Data):
    id: str
    user: str
    created_at: str
    revoked_at: str | None = None
    expires_at: str | None = None
    scope: Scope = "write"

    @property
    def state(self) -> Literal["valid", "revoked", "expired"]:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timestamp() else "valid"


class Tokens:
    """Every question goes to the database, so a revocation holds at once on every replica."""

    def __init__(self, data: Path) -> None:
        open_layout(data)
        self._path = data / "tokens.db"
        if not self._path.exists():
            self._path.touch(0o600)
        with self._database() as database:
            database.executescript(_SCHEMA)

    def issue(self, user: str, *, expires: datetime | None = None, scope: Scope = "write") -> tuple[Token, str]:
        """The token, and its secret, which cannot be had again."""
        if not user.strip() or not user.isprintable():
            raise BadInput("a user name must be printable and not empty")
        secret = new_secret()
        expires_at = timestamp(expires) if expires else None
        token = Token(id=secrets.token_hex(8), user=user, created_at=timestamp(), expires_at=expires_at, scope=scope)
        with self._database() as database:
            row = (token.id, _hash(secret), user, token.created_at)
            database.execute("INSERT INTO tokens (id, token_hash, user, created_at) VALUES (?, ?, ?, ?)", row)
            database.execute("INSERT INTO token_limits VALUES (?, ?, ?)", (token.id, expires_at, scope))
        return token, secret

    def revoke(self, token_id: str) -> bool:
        """False if there is no such token."""
        with self._database() as database:
            change = "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE id = ?"
            return database.execute(change, (timestamp(), token_id)).rowcount > 0

    def all(self) -> list[Token]:
        with self._database() as database:
            return [Token(**row) for row in database.execute(f"{_SELECT} ORDER BY created_at, id")]

    def find_valid(self, secret: str) -> Token | None:
        with self._database() as database:
            row = database.execute(f"{_SELECT} WHERE token_hash = ?", (_hash(secret),)).fetchone()
        return token if row and (token := Token(**row)).state == "valid" else None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                database.row_factory = sqlite3.Row
                yield database
        except sqlite3.DatabaseError as error:
            raise Unavailable(f"the token database {self._path.name} cannot be used: {error}") from error


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
