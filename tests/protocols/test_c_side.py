"""The board's C code, built with the host compiler, against the Python side."""

import random
import subprocess
from pathlib import Path

import pytest

from firmware_protocol import Sign, frames
from firmware_protocol.framed import Ack, FramedDecoder
from tests.protocols.decoding import C_SIDE, each_bit_flipped, in_chunks, signs, values, vectors


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    compiler = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{C_SIDE}"]
    compiler += ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    subprocess.run([*compiler, "-Wconversion", "-c", C_SIDE / "slopegate_framed.c"], cwd=folder, check=True)
    driver = Path(__file__).with_name("host_board.c")
    subprocess.run([*compiler, driver, "slopegate_framed.o", "-o", "board"], cwd=folder, check=True)

    def run(*words, hears=b""):
        return subprocess.run(
            [folder / "board", *map(str, words)], input=hears, capture_output=True, check=True
        ).stdout

    return run


def test_c_encodes_the_golden_vectors(board):
    assert len(vectors("report")) > 10
    for words, wire in vectors("report"):
        assert board("report", *words) == wire


def test_python_decodes_any_value_from_c(board):
    chance = random.Random(1)
    for _ in range(20):
        counts = [chance.randrange(1 - 2**31, 2**31) for _ in range(30)]
        wire = board("report", chance.randrange(2**32), 1, 0, *(f"displacement={each}" for each in counts))
        assert values(in_chunks("framed", [wire])) == [each / 1000 for each in counts]


def test_channels_that_do_not_fit_are_left_out_of_a_sound_frame(board):
    assert values(in_chunks("framed", [board("report", 42, 1, 0, *["voltage=12000"] * 50)])) == [12.0] * 40


def test_c_obeys_the_golden_commands_even_after_noise(board):
    for words, wire in vectors("command"):
        _, token, mask, state = map(int, words)
        decoder = FramedDecoder()
        decoder.feed(board("listen", 42, hears=random.Random(token).randbytes(3000) + b"\xdb" + wire))
        assert decoder.ack == Ack(token, True, mask & state)


def test_c_ignores_damaged_commands_and_those_for_others(board):
    damaged = [each for _, wire in vectors("command") for each in each_bit_flipped(wire)]
    others = frames.set_outputs(1, 1, 1, board=43) + frames.report(42, 1, 0, b"\xc8\x00")
    answers = board("listen", 42, hears=b"".join(damaged) + others + frames.set_outputs(2, 0, 0))
    assert signs(in_chunks("framed", [answers])) == [Sign.IDENTITY, Sign.REPLY]
