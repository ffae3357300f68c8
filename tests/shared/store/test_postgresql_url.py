"""How URLs are read. No test here connects to anything."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from calibrant.shared.errors import BadInput
from calibrant.shared.store.postgresql_url import BINDING_NOTE, read_url


def read(query, **environment):
    return read_url(f"postgres://me:hunter2@db.invalid/app?{query}", environment)


def for_the_driver(address):
    return dict(parse_qsl(urlsplit(address.dsn).query))


@pytest.mark.parametrize(
    ("query", "mode", "system_roots"),
    [
        ("sslmode=require", "require", False),
        ("sslmode=no-verify", "require", False),
        ("ssl=true", "require", False),
        ("requiressl=1", "require", False),
        ("ssl=false&sslmode=verify-ca", "verify-ca", False),
        ("sslmode=require&channel_binding=prefer", "require", False),
        ("sslmode=require&sslaccept=accept_invalid_certs", "require", False),
        ("sslmode=require&channel_binding=require", "verify-full", True),
        ("sslrootcert=system", "verify-full", True),
        ("sslaccept=strict", "verify-full", True),
    ],
)
def test_each_way_of_asking_for_tls(query, mode, system_roots):
    address = read(query)
    assert (for_the_driver(address), address.system_roots) == ({"sslmode": mode}, system_roots)
    assert (BINDING_NOTE in address.notes) == ("channel_binding=require" in query)
    assert address.settings == {}


def test_the_environment_speaks_where_the_url_is_silent():
    assert read("sslmode=require", PGCHANNELBINDING="require").system_roots
    assert not read("channel_binding=disable", PGCHANNELBINDING="require").system_roots
    assert read("", PGCONNECT_TIMEOUT="3").timeout_s == 3
    assert for_the_driver(read("service=mine", PGSSLMODE="disable")) == {"service": "mine"}
    with pytest.raises(BadInput, match="PGREQUIREAUTH"):
        read("", PGREQUIREAUTH="scram-sha-256")


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("require_auth=scram-sha-256", "cannot honour `require_auth="),
        ("gssencmode=require", "cannot honour `gssencmode=require`"),
        ("sslcertmode=require", "cannot honour `sslcertmode"),
        ("sslidentity=me.p12", "cannot honour `sslidentity"),
        ("channel_binding=require&sslmode=disable", "`channel_binding` asks for TLS"),
        ("channel_binding=required", "must be one of prefer, disable, require"),
        ("sslmode=on", "`sslmode` must be one of"),
        ("sslmod=require", "Did you mean `sslmode`"),
        ("channelBinding=require", "Did you mean `channel_binding`"),
        ("tls=true", "unknown parameter `tls`"),
        ("sslmode=verify-full&sslrootcert=absent.pem", "absent.pem, which is not a file"),
        ("sslrootcert=system&sslcrl=revoked.pem", "`sslcrl` cannot be used with the system's"),
        ("connect_timeout=soon", "`connect_timeout` must be a number"),
        ("pgbouncer=perhaps", "`pgbouncer` must be one of"),
        ("sslmode", "not a valid PostgreSQL URL"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(query, said):
    with pytest.raises(BadInput, match=said) as refused:
        read(query)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("url", ["postgresql:///app?host=/run&", "postgresql://%2Frun/app?"])
def test_channel_binding_is_not_dropped_on_a_socket(url):
    with pytest.raises(BadInput, match="Unix socket"):
        read_url(f"{url}channel_binding=require", {})


@pytest.mark.parametrize("password", ["hunter#2", "hunter/2", "hunter?x=2", "12/hunter"])
def test_a_password_that_is_not_encoded_is_not_quoted(password):
    with pytest.raises(BadInput, match="percent-encoded") as refused:
        read_url(f"postgresql://me:{password}@db.invalid/app", {})
    assert "hunter" not in str(refused.value)


def test_a_login_may_hold_an_at_sign_and_hosts_may_be_several():
    address = read_url("postgresql+psycopg://me@server:p%2F@ss@[::1]:5433,b/app", {})
    assert address.dsn == "postgresql://me%40server:p%2F%40ss@[::1]:5433,b/app?"
    assert address.name == "at [::1]:5433,b/app"


def test_settings_are_taken_out_of_options_and_the_rest_is_sent_on_connecting():
    address = read(r"options=endpoint%3Dep-1 -c search_path%3Da,\ b --lock-timeout%3D5s -cjit%3Don")
    assert address.startup == {"application_name": "calibrant", "options": "endpoint=ep-1"}
    assert address.settings == {"search_path": "a, b", "lock_timeout": "5s", "jit": "on"}


def test_prismas_parameters():
    address = read(
        "schema=Evals&pgbouncer=true&connection_limit=1&connect_timeout=0&pool_timeout=9"
    )
    assert (address.pooled, address.connections, address.timeout_s) == (True, 1, None)
    assert address.settings == {"search_path": '"Evals"'}
    assert address.notes == ("In CALIBRANT_DATABASE_URL, these have no effect: pool_timeout.",)


@pytest.mark.parametrize(
    "rest",
    [
        "db/a?sslmode=require?password=sekr3t",
        "db/a?user=u;password=sekr3t",
        "db/a;Password=sekr3t",
        "u%3Asekr3t@db/a",
    ],
)
def test_a_password_in_the_wrong_place_is_refused_and_not_quoted(rest):
    with pytest.raises(BadInput, match="not a valid PostgreSQL URL") as caught:
        read_url(f"postgresql://{rest}", {})
    assert "sekr3t" not in str(caught.value)


@pytest.mark.parametrize("rest", ["db:70968/a", "one:5432,[::1]:0/a", "db/a?port=70968"])
def test_a_port_does_not_wrap_round(rest):
    with pytest.raises(BadInput, match="port outside"):
        read_url(f"postgresql://{rest}", {})
