"""A `tokenizers.Tokenizer` from the vocabulary in a GGUF file's metadata.

The file lists the tokens, but only names the rule by which text is cut into words first.
"""

from collections.abc import Mapping
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

_UNKNOWN, _CONTROL, _USER_DEFINED = 2, 3, 4  # kinds of token
_SPACE = "\u2581"  # as SentencePiece writes it


def _words(digits: str) -> Any:
    contractions = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
    letters, signs = r"[^\r\n\p{L}\p{N}]?\p{L}+", r" ?[^\s\p{L}\p{N}]+[\r\n]*"
    pattern = "|".join([contractions, letters, digits, signs, r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"])
    return pre_tokenizers.Split(Regex(pattern), "isolated")


def _byte_level_cutter(rule: str) -> Any:
    """None for a rule that is not known."""

    def then_bytes(*first: Any, cuts: bool = False) -> Any:
        last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=cuts)
        return pre_tokenizers.Sequence([*first, last])

    match rule:
        case "gpt-2" | "olmo" | "mpt":
            return then_bytes(cuts=True)
        case "smollm" | "starcoder" | "refact":
            return then_bytes(pre_tokenizers.Digits(individual_digits=True), cuts=True)
        case "llama-bpe" | "llama3" | "llama-v3":
            return then_bytes(_words(r"\p{N}{1,3}"))
        case "qwen2" | "deepseek-r1-qwen":
            return then_bytes(_words(r"\p{N}"))
    return None


def _byte_level(keys: Mapping[str, Any], ids: dict[str, int]) -> Tokenizer | None:
    rule = keys.get("pre", "")
    if (cutter := _byte_level_cutter(rule)) is None:
        return None
    merges = [tuple(merge.split(" ")) for merge in keys.get("merges", [])]
    tokenizer = Tokenizer(models.BPE(ids, merges, ignore_merges=rule.startswith("llama")))
    if "qwen" in rule:
        tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = cutter
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _sentence_piece(keys: Mapping[str, Any], ids: dict[str, int]) -> Tokenizer:
    """It has no list of merges: any two tokens that make a third merge, the best scored first."""
    best_first = sorted(ids, key=lambda token: -keys["scores"][ids[token]])
    cuts = ((token[:i], token[i:]) for token in best_first for i in range(1, len(token)))
    merges = [(left, right) for left, right in cuts if left in ids and right in ids]
    tokenizer = Tokenizer(models.BPE(ids, merges, byte_fallback=True))
    prefix = [normalizers.Prepend(_SPACE)] if keys.get("add_space_prefix", True) else []
    tokenizer.normalizer = normalizers.Sequence([*prefix, normalizers.Replace(" ", _SPACE)])
    steps = [decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", len(prefix))])
    return tokenizer


def tokenizer_in(metadata: Mapping[str, Any]) -> Tokenizer | None:
    """None if the file has no vocabulary, or one of a kind that is not known."""
    keys = {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}
    tokens = keys.get("tokens", [])
    ids = {token: i for i, token in reversed(list(enumerate(tokens)))}
    make = {"gpt2": _byte_level, "llama": _sentence_piece}.get(keys.get("model", ""))
    tokenizer = make(keys, ids) if make and tokens else None
    if tokenizer is not None:
        tokenizer.add_tokens(
            [
                AddedToken(token, normalized=False, special=kind != _USER_DEFINED)
                for token, kind in zip(tokens, keys.get("token_type", []), strict=False)
                if kind in (_UNKNOWN, _CONTROL, _USER_DEFINED)
            ]
        )
    return tokenizer
