"""What the taps and the runners tell `record`, and what it answers.

A process connects once and sends the key. Each message is then a line of JSON, followed by `size`
bytes of a body. A call's number is unique within its connection.
"""

from typing import Literal

from msgspec import Struct


class _Message(Struct, frozen=True, kw_only=True, tag_field="kind"):
    at_ms: float  # since the Unix epoch
    size: int


class CaseEvent(_Message, frozen=True, kw_only=True):
    """Something that belongs to a case."""

    # AGENTDIFF_CASE as this async context set it. With `test`, only if it was set in that test.
    case: str = ""
    test: str = ""  # the id of this async context's test
    runner: str = ""  # the id of the runner that is this process, or that started it


class CallRequest(CaseEvent, frozen=True, kw_only=True, tag="request"):
    """Under AGENTDIFF_ANSWERS, the tap waits for an `AnswerHeader` unless `waits` is false."""

    call: int
    url: str
    encoding: str = ""
    method: str = "POST"
    tap: str = ""  # "proxy" for a call that another tap may have seen already
    compiled: bool = False  # made in an executable that Bun compiled, as some agent programs are
    waits: bool = True  # false if the call has been made already, as to a user's mock


class CallReply(_Message, frozen=True, kw_only=True, tag="reply"):
    call: int
    status: int
    encoding: str = ""
    headers: dict[str, str] = {}  # content-type and those that describe the call, in lower case


class CallData(_Message, frozen=True, kw_only=True, tag="data"):
    call: int


class CallEnd(_Message, frozen=True, kw_only=True, tag="end"):
    call: int
    complete: bool  # whether the reply was read to its last byte
    cancelled: bool = False  # the agent gave it up, so a missing reply is not the provider's fault


class Spawn(CaseEvent, frozen=True, kw_only=True, tag="spawn"):
    program: str  # its base name, a space, and its first argument


class WebSocket(CaseEvent, frozen=True, kw_only=True, tag="websocket"):
    url: str


class Gap(CaseEvent, frozen=True, kw_only=True, tag="gap"):
    """Model calls were, or may have been, made where no tap could read them."""

    reason: Literal["untapped-program", "model-websocket", "messages-lost", "unreadable-tunnel"]


class RunnerStart(_Message, frozen=True, kw_only=True, tag="runner"):
    runner: str  # a random id
    name: str
    selects: bool = False  # whether it skips the cases that AGENTDIFF_ONLY lists
    problem: Literal["", "unknown-version", "no-cases"] = ""  # why it will name no tests


class TestStart(_Message, frozen=True, kw_only=True, tag="test"):
    """With an id that was used before, it resumes that test, as for a fixture's teardown."""

    runner: str
    test: str  # a random id, one for each attempt
    case: str
    shared: bool = False  # set-up that several tests share, which is a case of its own
    receipt: bool = False  # whether to answer with the line `{}`


class TestEnd(_Message, frozen=True, kw_only=True, tag="result"):
    test: str
    # "ungraded" is for a test that ran to its end and has no verdict, such as a scored sample.
    outcome: Literal["passed", "failed", "xfailed", "skipped", "ungraded"]
    score: float | None = None
    score_is_no_number: bool = False
    exception: str = ""  # the name of its class; empty for none, or for a failed assertion
    frames: tuple[tuple[str, int], ...] = ()  # absolute file and line, the innermost last


class UncaughtError(_Message, frozen=True, kw_only=True, tag="uncaught"):
    """An exception that ended a process. Its fields are as in `TestEnd`."""

    exception: str
    frames: tuple[tuple[str, int], ...]


CallMessage = CallRequest | CallReply | CallData | CallEnd
CaseMessage = Spawn | WebSocket | Gap | RunnerStart | TestStart | TestEnd | UncaughtError
Message = CallMessage | CaseMessage


class AnswerHeader(Struct, frozen=True, kw_only=True):
    """The line that `record` sends back for a request, followed by `size` bytes of a body."""

    call: int
    status: int | None = None  # None tells the tap to go on to the network
    headers: dict[str, str] = {}
    size: int = 0
