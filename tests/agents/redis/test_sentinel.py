"""Workers and commands through real Sentinels, while the primary changes."""

import pytest

from moodstream.services.server import free_ports
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus

pytestmark = pytest.mark.slow


def test_a_failover_that_loses_the_last_saves_and_then_one_by_hand_lose_nothing(rig_on, sentinels):
    rig, writings = rig_on(redis_url=sentinels.url), corpus(60, 80)
    rig.send(writings[:2400])
    worker = rig.slow_worker()
    rig.advance()
    assert rig.status().problems == []
    first = sentinels.primary()
    sentinels.fail_over(first, meanwhile=rig.advance)
    assert rig.unfinished() > 0
    wait_for(lambda: worker.events("rebuild"), "the worker to find its saves lost")
    silent = f"Redis's replica at {first.address} does not answer"
    wait_for(lambda: rig.status().problems == [silent], "the old primary to be missed")

    sentinels.heal()
    rig.send(writings[2400:])
    # The old primary goes on taking writes for some seconds, and then throws them away.
    sentinels.sentinels[0].client.execute_command("SENTINEL", "FAILOVER", "main")
    wait_for(lambda: sentinels.primaries() == [first], "the old primary to step down")
    rig.check(writings)
    assert sentinels.password not in worker.log


def test_commands_wait_for_a_failover_with_a_sentinel_down_and_name_what_no_failover_mends(rig_on, sentinels):
    rig, writings = rig_on(redis_url=sentinels.url), corpus()
    rig.send(writings)
    rig.slow_worker()
    rig.advance(600)
    sentinels.sentinels[0].kill()
    sentinels.freeze(sentinels.nodes[0])
    second, waiting = rig.worker(), rig.launch("status", "--wait")
    rig.check(writings, seconds=120)
    assert waiting.wait() == 0 and second.running

    url, closed = sentinels.url, f"127.0.0.1:{free_ports(1)[0]}"
    for wrong, cause in {
        url.replace("/main", "/other"): "watches a primary named 'other'",
        url.replace("sentinel_password=", "sentinel_password=x"): "sentinel_password in the URL",
        url.replace("://:", "://:x"): "wants another user or password",
        f"redis+sentinel://{closed}/main": f"cannot use Redis at {closed}/main",
    }.items():
        said = rig.refusal("status", "--redis", wrong)
        assert cause in said and sentinels.password not in said
