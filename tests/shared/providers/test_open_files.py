import os
import resource
from contextlib import contextmanager

import pytest

from calibrant.shared.providers.open_files import Limit, soft_limit
from calibrant.shared.rows import NO_FAULTS
from tests.support.providers import RecordingPacer, ask_once, asker


def set_soft_limit(soft):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.fixture(autouse=True)
def limit_put_back():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@contextmanager
def no_file_to_spare():
    before = soft_limit()
    set_soft_limit(0)
    try:
        yield
    finally:
        set_soft_limit(before)


@pytest.mark.parametrize("secrets", [[], ["A_SECRET"]])
@pytest.mark.parametrize("kind", ["openai", "http", "command", "raised", "wrapped", "reported"])
async def test_running_out_is_nobodys_fault(kind, secrets, stub, tmp_path, monkeypatch):
    monkeypatch.setenv("A_SECRET", "a-value-of-some-length")
    (tmp_path / "agent.py").write_text(
        "import os\n"
        "def raised(request): os.pipe()\n"
        "def wrapped(request):\n"
        "    try: os.pipe()\n"
        "    except OSError as e: raise RuntimeError('offline') from ExceptionGroup('', [e])\n"
        "def reported(request):\n"
        "    try: os.pipe()\n"
        "    except OSError as e: return {'error': str(e)}\n"
    )
    keyed = {"api_key_env": secrets[0]} if secrets else {}
    settings = {
        "openai": stub.target(**keyed),
        "http": {"kind": "http", "url": stub.url, **keyed},
        "command": {"kind": "command", "argv": ["true"], "secrets_env": secrets},
    }.get(kind, {"kind": "python", "function": f"agent.py:{kind}", "secrets_env": secrets})
    pacer = RecordingPacer()
    async with asker(settings | {"retries": 1}, tmp_path) as put:
        with no_file_to_spare():
            answer = await put(pacer=pacer)
    assert (answer.status, answer.attempts) == ("error", 2 + 5)
    assert (answer.faults or NO_FAULTS) == NO_FAULTS
    assert "ran out of open files" in answer.error
    assert [failure.kind for _, failure in pacer.settled] == ["throttled"] * answer.attempts


async def test_a_command_that_runs_out_of_its_own_files_has_crashed():
    argv = ["sh", "-c", "echo Too many open files >&2; exit 1"]
    assert (await ask_once({"kind": "command", "argv": argv})).faults.crashes == 1


def test_the_limit_is_put_back_only_after_the_last_run():
    limit, start = Limit(), len(os.listdir("/dev/fd")) + 20  # noqa: PTH208
    set_soft_limit(start)
    assert (limit.grant("first", 50), limit.grant("second", 50)) == (50, 50)
    limit.release("first")
    assert soft_limit() > start + 100
    limit.release("second")
    assert soft_limit() == start


def test_a_limit_that_the_host_sets_meanwhile_stays():
    limit = Limit()
    set_soft_limit(256)
    limit.grant("run", 100)
    set_soft_limit(999)
    limit.release("run")
    assert soft_limit() == 999
