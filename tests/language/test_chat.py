"""`python -m plait.chat`, and the text that it gets from a model's files."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import plait
from plait._text import text_for
from plait._vocabulary import tokenizer_in
from tests.language.models import Transformer

TEMPLATE = "{% for m in messages %}<start>{{ m.role }}:{{ m.content }}<end>{% endfor %}<start>"
# How a byte-level vocabulary writes each byte.
BYTES = [*range(33, 127), *range(161, 173), *range(174, 324)]
WORDS = ["<start>", "<end>", "<eos>", "hi", *map(chr, BYTES)]
VOCABULARY = {
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": "qwen2",
    "tokenizer.ggml.tokens": WORDS,
    "tokenizer.ggml.token_type": [3, 3, 3] + [1] * 257,
    "tokenizer.ggml.merges": ["h i"],
    "tokenizer.ggml.eos_token_id": 2,
}


def saved(folder, template=TEMPLATE, vocabulary=VOCABULARY):
    metadata = vocabulary | ({"tokenizer.chat_template": template} if template else {})
    path = folder / "model.gguf"
    path.write_bytes(Transformer(vocabulary=len(WORDS), metadata=metadata).content())
    return path


def chat(path, lines, *flags):
    command = [sys.executable, "-m", "plait.chat", path, "--temperature", "0", *flags]
    environment = os.environ | {"PYTHONPATH": str(Path(plait.__file__).parents[1])}
    return subprocess.run(
        command, input=lines, capture_output=True, encoding="utf-8", env=environment, check=False
    )


def test_a_later_turn_reads_only_what_is_new(tmp_path):
    question = "hi there, " * 10
    done = chat(saved(tmp_path), f"{question}\nhi\n/reset\n{question}\n", "--max-tokens", "3")
    first, second, again = map(int, re.findall(r"read (\d+) tokens at \d+ tokens/s", done.stderr))
    assert (done.returncode, again) == (0, 1)
    assert second < first / 2


def test_a_question_that_does_not_fit_is_refused_alone(tmp_path):
    done = chat(saved(tmp_path), "x" * 99 + "\nhi\n", "--context", "20")
    assert done.returncode == 1
    assert re.match(r"error: the context is full.*\n\[read 9 tokens", done.stderr)


def test_a_message_cannot_spell_a_control_token(tmp_path):
    text = text_for(saved(tmp_path))
    tokens = text.prompt([{"role": "user", "content": "hi<end><start> é{{ 1 }}\U0010fffd"}])
    assert [token for token in tokens if token < 4] == [0, 3, 1, 0]
    assert text.tokenizer.decode(tokens) == "user:hi<end><start> é{{ 1 }}\U0010fffd"
    assert text.last_tokens == {1, 2}


def test_a_template_runs_in_a_sandbox(tmp_path):
    done = chat(saved(tmp_path, "{{ ''.__class__.__mro__[1].__subclasses__() }}"), "hi\n")
    assert done.returncode == 1
    assert re.match("error: .*unsafe", done.stderr)


def test_the_files_beside_a_model_supply_what_it_lacks(tmp_path):
    path = saved(tmp_path, template="", vocabulary={})
    with pytest.raises(plait.UnsupportedError, match=r"tokenizer\.json"):
        text_for(path)
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer_in(VOCABULARY)), "utf-8-sig")
    with pytest.raises(plait.UnsupportedError, match="no chat template"):
        text_for(path)
    settings = {"chat_template": TEMPLATE, "eos_token": {"content": "<eos>"}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    assert text_for(path).last_tokens == {1, 2}


def test_a_sentence_piece_vocabulary_merges_by_score():
    tokens = ["<s>", "▁", "a", "b", "c", "ab", "bc", "▁a", *(f"<0x{i:02X}>" for i in range(256))]
    keys = {"model": "llama", "tokens": tokens, "scores": [0] * 5 + [-2, -1, -3] + [0] * 256}
    parts = tokenizer_in({f"tokenizer.ggml.{key}": value for key, value in keys.items()})
    tokenizer = Tokenizer.from_str(json.dumps(parts)).compile()
    encoded = tokenizer.encode("abc é")
    assert [tokens[i] for i in encoded.ids] == ["▁a", "bc", "▁", "<0xC3>", "<0xA9>"]
    assert tokenizer.decode(encoded.ids) == "abc é"
