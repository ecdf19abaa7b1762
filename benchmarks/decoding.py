"""CPU time a sample for the text and the framed decoders: python -m benchmarks.decoding"""

import random
import statistics
import time

from firmware_protocol import PROTOCOLS, Sample, frames
from firmware_protocol.frames import Channel

MESSAGES = 10_000
ROUNDS = 15
READ_BYTES = 4096
TARGET = 2.0


def cases():
    chance = random.Random(1)
    metres = [chance.uniform(0.3, 5.6) for _ in range(MESSAGES)]

    def reports(*channels):
        return [
            frames.report(42, 1, sequence, *(frames.scalar(channel, value) for channel in channels))
            for sequence, value in enumerate(metres)
        ]

    return {
        "text": ("ranger-console", [f"距离：{value:.2f} m\r\n".encode("gbk") for value in metres]),
        "framed, 1 channel": ("framed", reports(Channel.DISTANCE)),
        "framed, 3 channels": ("framed", reports(Channel.DISTANCE, Channel.TEMPERATURE, Channel.VOLTAGE)),
    }


def microseconds_a_sample(protocol, reads):
    decoder = PROTOCOLS[protocol].decoder()
    began = time.process_time()
    for data in reads:
        decoder.feed(data)
    spent = time.process_time() - began
    decoded = PROTOCOLS[protocol].decoder().feed(b"".join(reads))
    return spent * 1e6 / sum(isinstance(each, Sample) for each in decoded)


def in_bulk(messages):
    stream = b"".join(messages)
    return [stream[at : at + READ_BYTES] for at in range(0, len(stream), READ_BYTES)]


def main():
    work = cases()
    for title, cut in ((f"{READ_BYTES} bytes a read", in_bulk), ("one message a read", list)):
        costs = {name: [] for name in work}
        # Interleaved, so that a busy machine slows every case alike.
        for _ in range(ROUNDS):
            for name, (protocol, messages) in work.items():
                costs[name].append(microseconds_a_sample(protocol, cut(messages)))
        print(f"{title} (target: at most {TARGET} times text)")
        for name, each in costs.items():
            ratio = statistics.median(mine / text for mine, text in zip(each, costs["text"], strict=True))
            print(f"  {name:20} {statistics.median(each):5.2f} us a sample  {ratio:.2f} times")


if __name__ == "__main__":
    main()
