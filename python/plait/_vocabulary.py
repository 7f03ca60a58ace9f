"""The content of a `tokenizer.json`, from the vocabulary in a GGUF file's metadata.

The file lists the tokens, but only names the rule by which text is cut into words first.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

Part: TypeAlias = dict[str, Any]

_UNKNOWN, _CONTROL, _USER_DEFINED = 2, 3, 4  # kinds of token
_SPACE = "\u2581"  # as SentencePiece writes it
_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
_GPT_2_WORDS = _BYTES | {"use_regex": True}


def _words(digits: str) -> list[Part]:
    contractions = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
    letters, signs = r"[^\r\n\p{L}\p{N}]?\p{L}+", r" ?[^\s\p{L}\p{N}]+[\r\n]*"
    pattern = "|".join([contractions, letters, digits, signs, r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"])
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    return [split | {"invert": False}, _BYTES]


_RULES: dict[tuple[str, ...], list[Part]] = {
    ("gpt-2", "olmo", "mpt"): [_GPT_2_WORDS],
    ("smollm", "starcoder", "refact"): [
        {"type": "Digits", "individual_digits": True},
        _GPT_2_WORDS,
    ],
    ("llama-bpe", "llama3", "llama-v3"): _words(r"\p{N}{1,3}"),
    ("qwen2", "deepseek-r1-qwen"): _words(r"\p{N}"),
}


def _byte_level(keys: Mapping[str, Any], ids: dict[str, int]) -> Part | None:
    rule = keys.get("pre", "")
    steps = next((steps for names, steps in _RULES.items() if rule in names), None)
    if steps is None:
        return None
    merges = [merge.split(" ") for merge in keys.get("merges", [])]
    return {
        "normalizer": {"type": "NFC"} if "qwen" in rule else None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": {"type": "BPE", "vocab": ids, "merges": merges, "ignore_merges": "llama" in rule},
        "decoder": _BYTES,
    }


def _sentence_piece(keys: Mapping[str, Any], ids: dict[str, int]) -> Part:
    """It has no list of merges: any two tokens that make a third merge, the best scored first."""

    def replace(old: str, new: str) -> Part:
        return {"type": "Replace", "pattern": {"String": old}, "content": new}

    best_first = sorted(ids, key=lambda token: -keys["scores"][ids[token]])
    cuts = ((token[:i], token[i:]) for token in best_first for i in range(1, len(token)))
    merges = [(left, right) for left, right in cuts if left in ids and right in ids]
    prefix = [{"type": "Prepend", "prepend": _SPACE}] if keys.get("add_space_prefix", True) else []
    strip = {"type": "Strip", "content": " ", "start": len(prefix), "stop": 0}
    steps = [replace(_SPACE, " "), {"type": "ByteFallback"}, {"type": "Fuse"}, strip]
    return {
        "normalizer": {"type": "Sequence", "normalizers": [*prefix, replace(" ", _SPACE)]},
        "model": {"type": "BPE", "vocab": ids, "merges": merges, "byte_fallback": True},
        "decoder": {"type": "Sequence", "decoders": steps},
    }


def tokenizer_in(metadata: Mapping[str, Any]) -> Part | None:
    """None if the file has no vocabulary, or one of a kind that is not known."""
    keys = {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}
    tokens = keys.get("tokens", [])
    ids = {token: i for i, token in reversed(list(enumerate(tokens)))}
    make = {"gpt2": _byte_level, "llama": _sentence_piece}.get(keys.get("model", ""))
    if make is None or not tokens or (parts := make(keys, ids)) is None:
        return None
    as_it_is = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [
        {"id": ids[token], "content": token, "special": kind != _USER_DEFINED} | as_it_is
        for token, kind in zip(tokens, keys.get("token_type", []), strict=False)
        if kind in (_UNKNOWN, _CONTROL, _USER_DEFINED)
    ]
    return {"version": "1.0", "added_tokens": added} | parts
