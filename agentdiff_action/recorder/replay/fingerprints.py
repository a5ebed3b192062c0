"""A request → digests and sizes, by which a later request is matched to it. No text is kept."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from agentdiff_action.json_values import Json, mapping, text
from agentdiff_action.providers.bodies import read_body
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.providers.openai_responses import is_model_output
from agentdiff_action.readers.http.request_sizes import chars
from agentdiff_action.recorder.replay.addresses import read_address
from agentdiff_action.recorder.replay.breakpoints import CacheUse, MarkedPrefixes, has_breakpoints
from agentdiff_action.recorder.replay.masks import Masker
from agentdiff_action.recorder.replay.store import Fingerprint, digest_of

_TOOL_KEYS = ("tools", "toolConfig", "functions")
_INSTRUCTION_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_TURN_KEYS = ("messages", "input", "contents", "prompt")
_STORED_HISTORY_KEYS = ("previous_response_id", "conversation")
# Parameters that change neither what the model says nor what it costs.
_LABEL_KEYS = ("user", "metadata", "safety_identifier", "session_id", "store", "stream_options")
_BLOCK_CHARS = 256
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


class _Piece(NamedTuple):
    """The tools' definitions, or one message."""

    source: str
    exact: str
    masked: str
    chars: int


class Fingerprinter:
    """Also tracks which openings have been sent, as a provider's cache does."""

    def __init__(self) -> None:
        self._masker = Masker()
        self._masked: dict[str, tuple[str, int]] = {}  # every request repeats earlier messages
        self._sent_prefixes: set[int] = set()
        self._marked_prefixes = MarkedPrefixes()

    def forget_prefixes(self) -> None:
        self._sent_prefixes.clear()
        self._marked_prefixes.clear()

    def fingerprint(self, exchange: Exchange, *, was_served: bool = True) -> Fingerprint:
        """Return the request's fingerprint. One that was not served fills no cache."""
        address = read_address(exchange.url)
        body = _body_of(exchange)
        model = text(body.get("model"))
        cache = hash((exchange.url, model))
        marks = CacheUse(0, 0)
        if was_served and has_breakpoints(exchange, model):
            marks = self._marked_prefixes.send(cache, body)
        tools = self._piece([body.pop(key) for key in _TOOL_KEYS if key in body], is_text=False)
        given = [body.pop(key) for key in _INSTRUCTION_KEYS if key in body]
        messages = _pop_messages(body)
        leading = next(
            (n for n, turn in enumerate(messages) if not _is_system(turn)), len(messages)
        )
        instructions = [self._piece(each) for each in (*given, *messages[:leading])]
        turns = [self._piece(each) for each in messages[leading:]]
        replies = [
            turn for turn, each in zip(turns, messages[leading:], strict=True) if _is_reply(each)
        ]

        stored_history = [body[key] for key in _STORED_HISTORY_KEYS if body.get(key)]
        parameters = [address.digest, _source(sorted(body.items())), tools.exact]
        settings = {k: v for k, v in body.items() if k not in _LABEL_KEYS + _STORED_HISTORY_KEYS}
        head, texts = [tools, *instructions], [*instructions, *turns]
        repeated = self._repeated_chars(cache, [*head, *turns]) if was_served else 0
        repeats_history = bool(stored_history) and repeated >= sum(each.chars for each in head)
        return Fingerprint(
            exact=digest_of((*parameters, *(each.exact for each in texts))),
            masked=digest_of((*parameters, *(each.masked for each in texts))),
            address=address.digest,
            reply_form=digest_of([address.operation, _source(body.get("stream") or None)]),
            settings=digest_of([address.digest, _source(sorted(settings.items()))]),
            instructions=digest_of(each.masked for each in instructions),
            exact_instructions=digest_of(each.exact for each in instructions),
            opening=turns[0].masked if turns else "",
            exact_opening=turns[0].exact if turns else "",
            last_reply=digest_of(
                [_source(stored_history), *(each.masked for each in replies[-1:])]
            ),
            depth=len(replies),
            new_chars=sum(each.chars for each in (tools, *texts)) - repeated,
            repeated_chars=None if repeats_history else repeated,
            marked_chars=marks.marked_chars,
            newly_marked_chars=marks.marked_chars - marks.read_chars,
        )

    def _piece(self, value: object, *, is_text: bool = True) -> _Piece:
        source = _source(value)
        exact = digest_of([source])
        if exact not in self._masked:
            masked = digest_of([self._masker.mask(source)]) if is_text else exact
            self._masked[exact] = masked, chars(value)
        return _Piece(source, exact, *self._masked[exact])

    def _repeated_chars(self, prefix: int, pieces: Sequence[_Piece]) -> int:
        """Return how much of the request's opening was sent before, and note all of it as sent."""
        repeated = 0.0
        for piece in pieces:
            with_piece = hash((prefix, piece.exact))
            if with_piece in self._sent_prefixes:
                repeated += piece.chars
            else:
                self._sent_prefixes.add(with_piece)
                for start in range(0, len(piece.source), _BLOCK_CHARS):
                    prefix = hash((prefix, piece.source[start : start + _BLOCK_CHARS]))
                    if prefix in self._sent_prefixes:
                        repeated += piece.chars * _BLOCK_CHARS / len(piece.source)
                    self._sent_prefixes.add(prefix)
            prefix = with_piece
        return round(repeated)


def _body_of(exchange: Exchange) -> Json:
    """Return the request's fields. Gemini CLI's endpoint has most of them under `request`."""
    body = read_body(exchange.request_body, exchange.request_encoding)
    if not isinstance(body, dict):
        return {"body": hashlib.sha256(exchange.request_body).hexdigest()}
    if "contents" in mapping(body.get("request")):
        body |= mapping(body.pop("request"))
    return body


def _pop_messages(body: Json) -> list[object]:
    messages: list[object] = []
    for key in _TURN_KEYS:
        value = body.get(key)
        if isinstance(value, list | str):  # a `prompt` that the provider stores is a parameter
            messages += value if isinstance(value, list) else [value]
            body[key] = None
    return messages


def _is_system(message: object) -> bool:
    return mapping(message).get("role") in ("system", "developer")


def _is_reply(message: object) -> bool:
    item = mapping(message)
    return item.get("role") == "model" or is_model_output(item)


def _source(value: object) -> str:
    return _ENCODER.encode(value)
