"""What tisim is measured against."""

import random

import simpy
import torch
from ns.packet.dist_generator import DistPacketGenerator
from ns.packet.sink import PacketSink
from ns.port.wire import Wire

from benchmarks.timing import Work


def simpy_callbacks(packets: int) -> int:
    """Two streams with 5 ms delay, 2 ms jitter and 1% loss, a callback per packet. Network only."""
    env, arrivals = simpy.Environment(), []

    def arrive(event: simpy.Event) -> None:
        arrivals.append((event.value, env.now))

    def sender():
        for number in range(packets):
            if random.random() >= 0.01:
                env.timeout(3e6 + 4e6 * random.random(), number).callbacks.append(arrive)
            yield env.timeout(1_000_000)

    env.process(sender())
    env.process(sender())
    env.run()
    return len(arrivals)


def ns_py(packets: int) -> None:
    """The same link in ns.py."""
    env = simpy.Environment()
    for flow in range(2):
        source = DistPacketGenerator(
            env, str(flow), lambda: 0.001, lambda: 100, finish=packets / 1000, flow_id=flow
        )
        source.out = wire = Wire(env, lambda: random.uniform(0.003, 0.007), lambda packet_id: 0.01)
        wire.out = PacketSink(env)
    env.run()


def stock_encoder() -> Work:
    """One pass of torch's encoder: 4 layers, width 128, 4 heads, feed-forward 512, 100 tokens."""
    layer = torch.nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
    encoder, tokens = torch.nn.TransformerEncoder(layer, 4).eval(), torch.randn(1, 100, 128)
    return torch.inference_mode()(lambda: encoder(tokens))
