"""What a language model needs for text: its tokenizer, its chat template, and where it stops."""

import json
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import CompiledTokenizer, Tokenizer

from plait import _core
from plait._errors import InvalidModelError, UnsupportedError
from plait._vocabulary import tokenizer_in

Message = Mapping[str, str]


@dataclass(frozen=True)
class Text:
    tokenizer: CompiledTokenizer
    template: str
    names: dict[str, str]  # for the template: bos_token and eos_token
    last_tokens: frozenset[int]

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """The tokens of a conversation, up to where the model's answer begins."""
        controls = [t.content for t in self.tokenizer.added_tokens.values() if t.special]
        control = re.compile("|".join(map(re.escape, controls)) or "(?!)")
        cut = _marker()  # it keeps a user's text from spelling a control token

        def broken(content: str) -> str:
            return control.sub(lambda found: found[0][0] + cut + found[0][1:], content)

        text = self._rendered([{**each, "content": broken(each["content"])} for each in messages])
        pieces = (self.tokenizer.encode(part, add_special_tokens=False) for part in text.split(cut))
        return [token for piece in pieces for token in piece.ids]

    def _rendered(self, messages: Sequence[Message]) -> str:
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        helpers = {"raise_exception": _refuse, "strftime_now": datetime.now().astimezone().strftime}
        try:
            template = sandbox.from_string(self.template, globals=helpers | self.names)
            return template.render(messages=messages, add_generation_prompt=True)
        except Exception as error:  # a template is a program, and may raise anything
            raise InvalidModelError(f"the chat template failed: {error}") from error


def text_for(model: Path) -> Text:
    """What the file itself has counts, and the files beside it supply the rest."""
    metadata = _core.Content.of_file(os.fsencode(model)).gguf_metadata()
    try:
        return _text_from(metadata, model.parent)
    except UnsupportedError:
        raise
    except Exception as error:  # `tokenizers` raises nothing narrower
        raise InvalidModelError(f"{model}: its tokenizer cannot be read: {error!r}") from error


def _text_from(metadata: Mapping[str, Any], folder: Path) -> Text:
    def text_of(name: str) -> str:
        return (folder / name).read_text("utf-8-sig") if (folder / name).is_file() else ""

    def settings(name: str) -> Any:
        return json.loads(text_of(name) or "{}")

    own = tokenizer_in(metadata)
    if not (description := json.dumps(own) if own else text_of("tokenizer.json")):
        rule = metadata.get("tokenizer.ggml.pre") or metadata.get("tokenizer.ggml.model")
        lack = f"the tokenizer {rule!r} is not known" if rule else "the model has no vocabulary"
        raise UnsupportedError(f"{lack}; put its tokenizer.json beside it")
    tokenizer = Tokenizer.from_str(description).compile()
    template = metadata.get("tokenizer.chat_template") or text_of("chat_template.jinja")
    beside = {} if own and template else settings("tokenizer_config.json")
    template = template or beside.get("chat_template")
    if not isinstance(template, str):
        raise UnsupportedError(
            "the model has no chat template; put a chat_template.jinja beside it"
        )

    def named(role: str) -> str:
        if (number := metadata.get(f"tokenizer.ggml.{role}_token_id")) is not None:
            return str(tokenizer.id_to_token(number))
        given = beside.get(f"{role}_token") or ""
        return str(given["content"] if isinstance(given, dict) else given)

    names = {f"{role}_token": named(role) for role in ("bos", "eos")}
    ends = {tokenizer.token_to_id(named(role)) for role in ("eos", "eot", "eom")}
    ends.add(_end_of_turn(Text(tokenizer, template, names, frozenset())))
    return Text(tokenizer, template, names, frozenset(end for end in ends if end is not None))


def _end_of_turn(text: Text) -> int | None:
    """The control token that the template puts after an answer. Many files do not name it."""
    roles, answer = ("user", "assistant", "user"), _marker()
    turns = [{"role": role, "content": answer if role == "assistant" else "?"} for role in roles]
    after = text._rendered(turns).partition(answer)[2].lstrip()
    first = text.tokenizer.encode(after, add_special_tokens=False).ids[:1]
    return first[0] if first and first[0] in text.tokenizer.added_tokens else None


def _marker() -> str:
    """Text that no message holds, and that a template's filters leave as it is."""
    return str(uuid.uuid4().int)


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)
