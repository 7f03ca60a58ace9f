import re

import pytest

from tests.harness import identity


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("", "expected a command"),
        ("walk", "walk"),
        ("run", "MODEL"),
        ("run m extra", "extra"),
        ("run m --fast", "--fast"),
        ("run m --input", "--input"),
        ("run m --invokes 0", "at least 1"),
        ("run m --invokes 2x", "2x"),
        ("run m --threads many", "many"),
        ("run m --threads -1", "--threads"),
        ("run m --mean 1,2", "one value or three"),
        ("run m --mean red", "expected a number"),
        ("run m --std 0", "other than 0"),
        ("bench m --seconds -1", "0 or more"),
        ("bench m --seconds inf", "expected a number"),
        ("inspect m --planner best", "best"),
        ("inspect m --input x", "--input"),
    ],
)
def test_wrong_usage_exits_with_2(plait, words, mention):
    assert mention in plait.fails(*words.split(), status=2)


@pytest.mark.parametrize("command", ["run", "bench", "inspect", "tune"])
def test_help_lists_the_commands_and_the_flags_that_compile(plait, command):
    assert command in plait.succeeds("--help")
    text = plait.succeeds(command, "--help")
    for flag in ("--threads", "--backends", "--custom-ops", "--trace"):
        assert flag in text


def test_version(plait):
    assert re.fullmatch(r"plait \d+\.\d+\.\d+\n", plait.succeeds("--version"))


def test_a_back_end_that_cannot_start_is_an_error(plait):
    done = plait("inspect", identity((1,)), "--backends", "abacus")
    assert done.returncode in (1, 2)
    assert "abacus" in done.stderr
