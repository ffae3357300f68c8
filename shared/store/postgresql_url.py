"""A PostgreSQL URL as libpq, Prisma or a hosted service writes it, in the terms of asyncpg."""

import difflib
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

from calibrant.shared.errors import BadInput, Problem

_URL = re.compile(
    r"[\w+]+://(?:(?P<login>[^/?#]*)@)?(?P<hosts>[^/?#]*)(?P<path>/[^?#@]*)?(?:\?(?P<query>[^#]*))?"
)
_HOST = re.compile(r"(\[[^\]]+\]|[^:\[\]]*)(:\d*)?")
_STRAY_PASSWORD = re.compile(r"password\s*=", re.IGNORECASE)

_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_TLS = (*_FILES, "sslpassword", "ssl_min_protocol_version", "ssl_max_protocol_version")
_DRIVERS = (
    *("host", "port", "dbname", "database", "user", "password", "passfile", "service"),
    *("target_session_attrs", "krbsrvname", "gsslib", "sslmode", "sslnegotiation", *_TLS),
)
# Each has only these values that ask for nothing beyond what asyncpg does.
_BEYOND_US = {
    "gssencmode": ("disable", "prefer"),
    "gssdelegation": ("0",),
    "sslcertmode": ("allow",),
    "sslsni": ("1",),
    **dict.fromkeys(("require_auth", "requirepeer", "sslcrldir", "sslidentity", "hostaddr"), ()),
}
_TUNING = (
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
    *("tcp_user_timeout", "load_balance_hosts", "sslcompression", "client_encoding"),
    *("pool_timeout", "socket_timeout", "max_connection_lifetime", "max_idle_connection_lifetime"),
)
_LABELS = ("supa", "workaround", "uselibpqcompat")
_STATEMENT_CACHES = ("statement_cache_size", "prepared_statement_cache_size", "prepareThreshold")
_SECURITY = ("sslmode", "sslaccept", "channel_binding", *_TLS, *_BEYOND_US)
# libpq takes these from the environment when the URL is silent.
_VARIABLES = {
    name: "PG" + name.replace("_", "").upper()
    for name in (*_SECURITY, "host")
    if name not in ("sslaccept", "sslidentity", "sslpassword")
} | {"connect_timeout": "PGCONNECT_TIMEOUT"}
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}

BINDING_NOTE = (
    "CALIBRANT_DATABASE_URL requires channel binding, which Calibrant's driver lacks. "
    "In its place the server's certificate and name are verified, as by sslmode=verify-full."
)


class Address(NamedTuple):
    name: str
    """For messages. It holds no secret."""
    dsn: str
    """With only the parameters that asyncpg reads."""
    system_roots: bool
    """The certificate is verified against the system's authorities, which no DSN can say."""
    startup: dict[str, str]
    """Sent on connecting. A pooler refuses most else."""
    settings: dict[str, str]
    """The server's own, such as `search_path`."""
    timeout_s: float | None
    connections: int
    pooled: bool | None
    """None if the URL does not say."""
    notes: tuple[str, ...]


def read_url(url: str, environment: Mapping[str, str]) -> Address:
    parts = _URL.fullmatch(url)
    if not parts or not all(_HOST.fullmatch(host) for host in parts["hosts"].split(",")):
        raise _malformed()
    hosts, path = parts["hosts"], parts["path"] or ""
    given = _parameters(parts["query"] or "")
    # Messages quote the user, the hosts and the path, into which a password may have slipped.
    user = (parts["login"] or "").partition(":")[0]
    if _STRAY_PASSWORD.search(unquote(hosts + path)) or ":" in unquote(user):
        raise _malformed()
    ports = re.findall(r":(\d+)(?:,|$)", hosts) + re.findall(r"\d+", given.get("port", ""))
    if not all(len(port) <= 5 and 0 < int(port) < 2**16 for port in ports):
        raise url_problem("has a port outside 1 to 65535")
    for name, variable in _VARIABLES.items():
        # A service's file outranks the environment, and asyncpg reads it.
        if environment.get(variable) and not ("service" in given and name in _DRIVERS):
            given.setdefault(name, environment[variable])
    _refuse_unmet(given)

    notes = [BINDING_NOTE] if given.get("channel_binding") == "require" else []
    if unused := [name for name in _TUNING if given.pop(name, None)]:
        notes.append(f"In CALIBRANT_DATABASE_URL, these have no effect: {', '.join(unused)}.")
    system_roots = _settle_tls(given, unquote(hosts) or given.get("host", ""))
    for name in _FILES if given.get("sslmode") in _SSL_MODES[3:] else ():
        if name in given and not Path(given[name]).is_file():
            raise url_problem(f"`{name}` names {given[name]}, which is not a file")
    read = {name: given.pop(name) for name in _DRIVERS if name in given}
    # Azure's user names hold an @, and asyncpg would take the first one for the last.
    login = f"{quote(parts['login'], safe='%:')}@" if parts["login"] else ""

    fallback = given.pop("fallback_application_name", "calibrant")
    startup = {"application_name": given.pop("application_name", fallback)}
    settings, others = _split_options(given.pop("options", ""))
    if others:
        startup["options"] = others
    if schema := given.pop("schema", None):
        settings["search_path"] = '"{}"'.format(schema.replace('"', '""'))
    timeout_s = _number(given, "connect_timeout", 10)
    connections = _number(given, "connection_limit", 5)
    pooled = _says_pooled(given)
    return Address(
        name=f"at {hosts}{path}",
        dsn=f"postgresql://{login}{hosts}{path}?{urlencode(read)}",
        system_roots=system_roots,
        startup=startup,
        settings=settings | dict(_server_settings(given)),
        timeout_s=timeout_s if timeout_s > 0 else None,
        connections=int(min(connections, 5)) if connections >= 1 else 5,
        pooled=pooled,
        notes=tuple(notes),
    )


def url_problem(message: str, remedy: str | None = None) -> BadInput:
    return BadInput(Problem(message, field="CALIBRANT_DATABASE_URL", remedy=remedy))


def _malformed() -> BadInput:
    """Quotes nothing, since any part of it may be a piece of the password."""
    remedy = "Write postgresql://user:password@host:5432/name, with the password percent-encoded."
    return url_problem("is not a valid PostgreSQL URL", remedy)


def _parameters(query: str) -> dict[str, str]:
    try:
        given = dict(parse_qsl(query.strip("&"), strict_parsing=True))
    except ValueError:
        raise _malformed() from None
    quotable = "&".join(value for name, value in given.items() if not name.endswith("password"))
    if _STRAY_PASSWORD.search(quotable) or not all(re.fullmatch(r"[\w.]+", n) for n in given):
        raise _malformed()
    # Other spellings of `sslmode`. Of two, the stricter holds.
    spelt = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
    spelt |= {"no-verify": "require", "verify_ca": "verify-ca", "verify_full": "verify-full"}
    modes = []
    for name in ("sslmode", "ssl", "requiressl"):
        if name in given:
            given[name] = spelt.get(given[name].lower(), given[name].lower())
            modes.append(_choice(given, name, _SSL_MODES))
    if modes:
        given["sslmode"] = max(modes, key=_SSL_MODES.index)
    return {name: value for name, value in given.items() if name not in _LABELS}


def _refuse_unmet(given: dict[str, str]) -> None:
    for name, harmless in _BEYOND_US.items():
        if (value := given.pop(name, None)) and value not in harmless:
            where = f" or in {_VARIABLES[name]}" if name in _VARIABLES else ""
            remedy = f"If you can do without it, do not set it in the URL{where}."
            raise url_problem(f"Calibrant's driver cannot honour `{name}={value}`", remedy)


def _settle_tls(given: dict[str, str], host: str) -> bool:
    """Turn every demand for a verified server into asyncpg's. True if the system vouches for it."""
    binding = _choice(given, "channel_binding", ("prefer", "disable", "require")) == "require"
    strict = _choice(given, "sslaccept", ("accept_invalid_certs", "strict")) == "strict"
    if strict and "sslcert" in given and "sslkey" not in given:  # Prisma's name for the root.
        given.setdefault("sslrootcert", given.pop("sslcert"))
    system = given.get("sslrootcert") == "system"
    if not (binding or strict or system):
        return False
    demand = "channel_binding" if binding else "sslaccept" if strict else "sslrootcert"
    if given.get("sslmode") == "disable" or any(h[:1] in ("", "/") for h in host.split(",")):
        message = f"`{demand}` asks for TLS, which sslmode=disable or a Unix socket rules out"
        raise url_problem(message)
    given["sslmode"] = "verify-full"
    if given.get("sslrootcert", "system") != "system":
        return False
    given.pop("sslrootcert", None)
    if others := [name for name in _TLS if name in given]:
        message = f"`{others[0]}` cannot be used with the system's certificate authorities"
        raise url_problem(message, "Name a file of authorities in `sslrootcert`.")
    return True


def _split_options(options: str) -> tuple[dict[str, str], str]:
    """The settings in `-c name=value` and `--name=value`, and the rest, as Neon's `endpoint=…`."""
    settings, others = {}, []
    for option in re.findall(r"(?:-c\s+)?(?:\\.|\S)+", options):
        if setting := re.fullmatch(r"(?:-c\s*|--)([\w.-]+)=(.*)", option):
            settings[setting[1].replace("-", "_").lower()] = re.sub(r"\\(.)", r"\1", setting[2])
        else:
            others.append(option)
    return settings, " ".join(others)


def _says_pooled(given: dict[str, str]) -> bool | None:
    uncached = "0" in [given.pop(name, None) for name in _STATEMENT_CACHES]
    if "pgbouncer" in given:
        return _BOOLEANS[_choice(given, "pgbouncer", tuple(_BOOLEANS))]
    return uncached or None


def _server_settings(given: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The server knows which of these exist, but a misspelt demand must not wait for a login."""
    for name, value in given.items():
        close = difflib.get_close_matches(name.lower(), _SECURITY, 1, 0.8)
        if close or name.lower().startswith(("ssl", "tls", "gss")):
            remedy = f"Did you mean `{close[0]}`?" if close else None
            raise url_problem(f"has the unknown parameter `{name}`", remedy)
        yield name.lower(), value


def _choice(given: dict[str, str], name: str, choices: tuple[str, ...]) -> str:
    """The first is the default."""
    if (value := given.pop(name, choices[0]).lower()) not in choices:
        raise url_problem(f"`{name}` must be one of {', '.join(choices)}, not `{value}`")
    return value


def _number(given: dict[str, str], name: str, default: float) -> float:
    try:
        number = float(given.pop(name, default))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise url_problem(f"`{name}` must be a number")
    return number
