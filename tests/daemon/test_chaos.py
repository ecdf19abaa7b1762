import random
from contextlib import closing

from tests.support.chaos import FAULTS, Chaos


def test_through_every_kind_of_fault_no_record_is_lost_and_no_red_missed_or_invented(tmp_path):
    order = random.Random(7)
    with closing(Chaos(tmp_path, seed=7)) as chaos:
        for fails in (True, False):
            chaos.play_round(order.sample(FAULTS, len(FAULTS)), fails)
        chaos.judge_records()
    assert chaos.counts["records"] > 20
