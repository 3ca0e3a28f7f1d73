"""The Faust app, which runs the agents and the producer. This is the one file that leans on Faust's insides.

Faust's own consumer is turned off. It hands over one message at a time, which costs more than all the rest of a
writing's handling, and it resumes from the group's offsets, where we resume from the positions in Redis.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import faust
from faust.auth import OAuthCredentials
from faust.types.auth import CredentialsT

from agents.store.positions import Message
from agents.worker.fetching.consumer import TokenProvider
from streams.kafka.clients import answering_brokers
from streams.kafka.connection import Kafka
from streams.kafka.offsets import worker_group


class App(faust.App):
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_consumer = False

    def __init__(self, kafka: Kafka, fail: Callable[[Exception], object]) -> None:
        """`fail` hears of an error in an agent, which must end the worker."""
        self._kafka, self._fail = kafka, fail
        super().__init__(
            worker_group(kafka),
            # Without this, bare variables such as BROKER_URL override what is set here.
            env={},
            broker=[f"kafka://{address}" for address in answering_brokers(kafka)],
            broker_credentials=_credentials(kafka),
            broker_client_id="moodstream-worker",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            producer_acks=-1,
            producer_max_batch_size=256 * 1024,
            producer_request_timeout=kafka.request_timeout,
        )

    def channel_to_agent(self, body: Callable[[Any], Awaitable[None]]) -> Any:
        """Runs `body` as an agent on a new channel that holds one event, and returns that channel to `put` into."""
        channel = self.channel(maxsize=1)

        @self.agent(channel, name=body.__name__)
        async def agent(stream: Any) -> None:
            # Left to Faust, the error's message would be logged, and the agent restarted without its batch.
            try:
                await body(stream)
            except Exception as error:
                self._fail(error)

        return channel

    async def deliver(self, messages: Iterable[Message]) -> None:
        """Returns once the broker has confirmed every one. Faust's own deadline would be 20 minutes."""
        async with asyncio.timeout(2 * self._kafka.request_timeout):
            confirmations = [
                await self.producer.send(self._kafka.topic(message.kind), message.key, message.value, None, None, None)
                for message in messages
            ]
            await asyncio.gather(*confirmations)

    async def on_first_start(self) -> None:
        """Faust would make a data folder here, and nothing is kept on disk."""

    async def on_started(self) -> None:
        await super().on_started()
        # Channels start paused, and it is Faust's consumer that would resume them.
        self.flow_control.resume()
        # The first alert would otherwise wait for its topic's metadata.
        await self.producer._ensure_producer().partitions_for(self._kafka.topic("alerts"))  # type: ignore[attr-defined]


def _credentials(kafka: Kafka) -> CredentialsT | None:
    context = kafka.ssl_context()
    if kafka.tokens:
        return OAuthCredentials(oauth_cb=TokenProvider(kafka.tokens), ssl_context=context)
    if kafka.sasl_mechanism:
        return faust.SASLCredentials(
            username=kafka.username, password=kafka.password, mechanism=kafka.sasl_mechanism, ssl_context=context
        )
    return faust.SSLCredentials(context) if context else None
