"""Messages on RabbitMQ are understood both ways, as an upgrade leaves some in every queue."""

import json
from contextlib import ExitStack, suppress
from functools import partial

import pytest
from pika.exceptions import ChannelClosedByBroker

from tests.released.comparing import OF_ONE_RUN, PROSE, assert_kept
from tests.released.suites import write_plain
from tests.support.deployment import SERVICES, Deployment
from tests.support.servers import Namespace, fresh_database, until


@pytest.fixture
def deploy(models, tmp_path):
    """Makes deployments of one suite, each with a database and queues of its own."""
    suite = write_plain(tmp_path / "example", models, judged=True)
    with ExitStack() as stack:

        def make(name):
            (folder := tmp_path / name).mkdir()
            servers = stack.enter_context(fresh_database()), stack.enter_context(Namespace())
            deployment = stack.enter_context(Deployment(folder, *servers))
            deployment.configure(suite)
            return deployment

        yield make


def strand(deployment, cli):
    """Leave a request, named after the service, waiting in front of each. Gives their queues."""
    deployment.start(*(name for name in SERVICES if name != "gate"), cli=cli)
    queues = {}
    for name in reversed(SERVICES):
        queue = "requests" if name == "api" else name
        for service in deployment.running(name):
            assert service.stop() == 0
            queue = next((record["queue"] for record in service.logs("consuming")), queue)
        deployment.request(request_id=name, limit=1)
        until(lambda q=queue: waiting(deployment, q), what=f"a message for the {name}")
        queues[name] = queue
    return queues


def waiting(deployment, queue):
    namespace = deployment.namespace
    with namespace.channel() as channel, suppress(ChannelClosedByBroker):  # It is not there yet.
        return channel.queue_declare(f"{namespace.name}.{queue}", passive=True).method.message_count
    return 0


def take(deployment, queue):
    with deployment.namespace.channel() as channel:
        get = partial(channel.basic_get, f"{deployment.namespace.name}.{queue}", auto_ack=True)
        return [json.loads(body) for _, _, body in iter(get, (None, None, None))]


def finish(deployment, cli, queues):
    """Every stranded request passes, and not because the reconciler replaced its message."""
    [service] = deployment.start("all", cli=cli)
    for name in SERVICES:
        assert deployment.event("run.decided", name)["verdict"] == "pass"
    until(lambda: not any(waiting(deployment, queue) for queue in queues.values()))
    assert service.stop() == 0
    assert service.logs("fault") == take(deployment, "dead") == []


def test_todays_services_finish_what_the_release_left_in_its_queues(release, deploy, models):
    deployment = deploy("upgraded")
    queues = strand(deployment, release.like(deployment.cli))
    finish(deployment, deployment.cli, queues)
    assert len(models.calls("strong")) == len(models.calls("judge")) == len(SERVICES)


def test_the_releases_services_act_on_todays_messages(release, deploy):
    """The release refuses today's database, so it gets them in place of its own for like runs."""
    old, new = deploy("released"), deploy("today")
    queues = strand(old, release.like(old.cli))
    assert strand(new, new.cli) == queues
    for name, queue in queues.items():
        if name != "api":
            run = take(old, queue)[0]["run"]
            for message in take(new, queue):
                old.publish(message | {"run": run}, queue)
    finish(old, release.like(old.cli), queues)


def test_a_requester_is_sent_the_events_that_it_was(release, deploy):
    deployment, heard = deploy("asked"), []
    for version, cli in (("released", release.like(deployment.cli)), ("today", deployment.cli)):
        [service] = deployment.start("all", cli=cli)
        events = {"rejected": deployment.event("run.rejected", deployment.request("nope"))}
        deployment.request(request_id=version, subject="app@1", limit=1)
        heard.append(
            events | {k: deployment.event(k, version) for k in ("run.accepted", "run.decided")}
        )
        example = release.like(cli, release.source / "examples" / "release_gate.py")
        assert example("example", version, expect=0).out == f"{version}: pass\n"
        assert service.stop() == 0
    assert_kept(*heard, PROSE | OF_ONE_RUN | {"request_id"})
