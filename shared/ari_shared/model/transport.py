"""The litellm backend: one request to a provider, and telling the ways of failing apart."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import Any

from ari_shared.base.errors import ModelRefused, Unavailable
from ari_shared.base.text import one_line
from ari_shared.model import replies
from ari_shared.model.backend import Adjusted, Ask, Busy, Crashed, Prepared, Rejected, TimedOut, Usage
from ari_shared.model.facts import ModelFacts, litellm_module
from ari_shared.model.messages import ToolCall, Turn, count_tokens
from ari_shared.model.shaping import Shaped, refusal_key, shape

_OVERFLOW = re.compile(r"context (length|window|size|limit)|maximum context|prompt is too long|too many tokens", re.I)
_NO_CREDIT = re.compile(r"credit balance|(usage|spend|spending|billing)[ _](hard[ _])?(limit|cap)", re.I)
_KEY = re.compile(r"\b(sk-|AIza|Bearer )[\w*.-]{6,}")
_WRAPPING = re.compile(r"^(?:[\w.]+(?:Error|Exception|Timeout)(?::| -) )+")
"""The names of the classes that litellm puts before a provider's words."""
_BAD_THOUGHT = re.compile(r"thinking.*(signature|cannot be modified)|signature.*thinking")
_BAD_KEY = re.compile(r"api.key.*(must be set|not valid|invalid|missing)|missing.*(key|credentials)")
_NO_MODEL = re.compile(r"provider not provided|model.{0,80}(not found|does not exist)|invalid model")
_BAD_TOOLS = re.compile(r"(tool|function).*(support|require|enable|schema)|(support|schema).*(tool|function)")
_THOUGHT_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_details", "reasoning_content")
MIN_CONTEXT = 2048


def prepare(ask: Ask, facts: ModelFacts, api_key: str | None, timeout: float) -> Prepared:
    shaped = shape(ask, facts)
    most = shaped.max_tokens if facts.length_parameter else facts.max_output
    return Prepared(shaped.prompt_tokens, most, partial(_send, ask, shaped, facts, api_key, timeout))


async def _litellm() -> Any:
    """Jobs and heartbeats go on during its import."""
    return litellm_module() if litellm_module.cache_info().currsize else await asyncio.to_thread(litellm_module)


async def _send(ask: Ask, shaped: Shaped, facts: ModelFacts, api_key: str | None, timeout: float) -> tuple[Turn, Usage]:
    litellm, started = await _litellm(), time.monotonic()
    exchange: dict[str, Any] = {}  # only litellm's logger is shown the provider's own reply
    complete = partial(litellm.acompletion, logger_fn=lambda details: exchange.update(details))
    response = await _request(complete, ask, shaped, facts, api_key, timeout)
    if not response.choices or _broke_off(response.choices[0]):
        raise Crashed(f"{facts.name} failed in the middle of its reply")
    facts.thinks = facts.thinks or _has_thought(response)
    turn = _read_turn(response, ask)
    if "thinking_blocks" in turn.thoughts and (blocks := _anthropics_blocks(exchange.get("original_response"))):
        turn.thoughts = {"blocks": blocks}
    turn.seconds = time.monotonic() - started
    return turn, _usage(response, facts, shaped.prompt_tokens, count_tokens(turn.model_dump_json()), turn.seconds)


async def embed(
    texts: list[str], facts: ModelFacts, api_key: str | None, timeout: float
) -> tuple[list[list[float]], Usage]:
    litellm = await _litellm()
    started, shaped = time.monotonic(), Shaped({"input": texts}, sum(map(count_tokens, texts)), 0)
    response = await _request(litellm.aembedding, None, shaped, facts, api_key, timeout)
    vectors = [item["embedding"] for item in response.data]
    return vectors, _usage(response, facts, shaped.prompt_tokens, 0, time.monotonic() - started)


async def _request(
    call: Callable[..., Awaitable[Any]],
    ask: Ask | None,
    shaped: Shaped,
    facts: ModelFacts,
    api_key: str | None,
    timeout: float,
) -> Any:
    from openai import APITimeoutError, OpenAIError

    try:
        async with asyncio.timeout(timeout):  # litellm's own starts again with each keep-alive byte
            response = await call(
                model=facts.name, api_base=facts.base_url, api_key=api_key, timeout=timeout, max_retries=0,
                **shaped.parameters,
            )  # fmt: skip
    except (TimeoutError, APITimeoutError):
        raise TimedOut(f"{facts.name} gave no reply within {timeout:g} s (ARI_LLM_TIMEOUT)") from None
    except OpenAIError as error:  # litellm raises every provider's errors as these
        raise _diagnose(error, ask, shaped, facts, api_key) from None
    if response is None:  # litellm sends a request twice that gets a 422, and then returns nothing
        raise Rejected(f"{facts.name} rejected the request (HTTP 422)")
    return response


def _usage(response: Any, facts: ModelFacts, prompt_estimate: int, reply_estimate: int, seconds: float) -> Usage:
    usage = getattr(response, "usage", None)
    prompt = getattr(usage, "prompt_tokens", 0) or prompt_estimate
    reply = getattr(usage, "completion_tokens", 0) or reply_estimate
    costs = getattr(usage, "cost", None), response._hidden_params.get("response_cost"), facts.cost(prompt, reply)
    cost = next((usd for usd in costs if isinstance(usd, int | float) and usd > 0), None)
    cached = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", 0)
    return Usage(prompt, reply, cost, seconds, cached or 0)


def _broke_off(choice: Any) -> bool:
    """A router has sent its 200 by the time the provider behind it fails."""
    return (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason") == "error"


def _has_thought(response: Any) -> bool:
    details = getattr(getattr(response, "usage", None), "completion_tokens_details", None)
    return bool(getattr(details, "reasoning_tokens", 0)) or any(
        getattr(one.message, "reasoning_content", None)
        or (one.message.content or "").lstrip().startswith("<think")
        or (one.finish_reason == "length" and not one.message.content and not one.message.tool_calls)
        for one in response.choices
    )


def _read_turn(response: Any, ask: Ask) -> Turn:
    choice = response.choices[0]
    text = replies.without_thoughts((choice.message.content or "").encode(errors="replace").decode())
    if choice.finish_reason == "length":
        return Turn(text=text, cut_off=True)  # repairing half a tool call would run half a program
    calls = []
    for number, call in enumerate(choice.message.tool_calls or ()):
        try:
            arguments = replies.read_object(call.function.arguments or "{}")
        except ValueError:
            arguments = {}  # the tool then says which arguments it lacks
        calls.append(ToolCall(id=call.id or _call_id(number), name=call.function.name or "", arguments=arguments))
    if ask.tools and not calls and (written := replies.read_call(text, _call_id(len(ask.messages)), ask.tools)):
        return Turn(calls=[written])
    return Turn(text=text, calls=calls, thoughts=_thoughts(choice.message) if calls else {})


def _call_id(number: int) -> str:
    return f"call{number:05}"  # Mistral takes only nine letters and digits


def _anthropics_blocks(reply: object) -> list[Any]:
    """Its thoughts and text in their own order, with the places of its calls. Empty for a reply in another form."""
    try:
        blocks = replies.read_object(reply).get("content", []) if isinstance(reply, str) else []
    except ValueError:
        return []
    return [{"type": "tool_use"} if one["type"] == "tool_use" else one for one in blocks]


def _thoughts(message: Any) -> dict[str, Any]:
    fields = (getattr(message, "provider_specific_fields", None) or {}) | message.model_dump(exclude_none=True)
    # Signed blocks hold the plain text too.
    found = next(({name: fields[name]} for name in _THOUGHT_FIELDS if fields.get(name)), {})
    clean: dict[str, Any] = json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace"))
    return clean


def _diagnose(
    error: Exception, ask: Ask | None, shaped: Shaped, facts: ModelFacts, api_key: str | None
) -> ModelRefused | Unavailable | Rejected:
    said = str(error).replace(api_key, "[key]") if api_key else str(error)
    said = one_line(_WRAPPING.sub("", _KEY.sub("[key]", said)), 400)
    status, lowered = getattr(error, "status_code", 500), said.lower()
    kinds = litellm_module()
    if isinstance(error, kinds.ContentPolicyViolationError):
        return Rejected(f"{facts.name} rejected the request ({said})")
    if status in (401, 403) or _BAD_KEY.search(lowered):
        return ModelRefused(
            f"{facts.name} refused the API key; set the provider's key in the environment or .env ({said})"
        )
    if status == 402 or "insufficient_quota" in lowered or (status != 429 and _NO_CREDIT.search(said)):
        return ModelRefused(f"the account for {facts.name} has no credit left, or is at its limit ({said})")
    if status == 404 or _NO_MODEL.search(lowered):
        return ModelRefused(f"there is no model {facts.name}; check ARI_MODEL and ARI_LLM_API_BASE ({said})")
    too_long = status == 413 or isinstance(error, kinds.ContextWindowExceededError) or _OVERFLOW.search(said)
    # A request above the account's tokens per minute gets a 429 that no waiting cures.
    if ask and ((too_long and status != 429) or "request too large" in lowered):
        smaller = int(min(facts.context, shaped.prompt_tokens + shaped.max_tokens) * 0.7)
        if smaller < MIN_CONTEXT:
            return Rejected(f"even a short prompt overflows the context of {facts.name} ({said})")
        facts.context = smaller
        return Adjusted(f"context overflow; assuming {smaller} tokens ({said})")
    if ask and status in (400, 422, 500) and (dropped := _drop_parameter(lowered, ask, shaped, facts)):
        return Adjusted(f"{facts.name} does not take {dropped} ({said})")
    if status in (429, 503, 529) and (seconds := _retry_after(error)):
        return Busy(f"{facts.name} asks to be left for {seconds:.0f} s ({said})", seconds)
    if status == 500:
        return Crashed(f"{facts.name} is not answering ({said})")
    if status in (408, 409, 429) or not 400 <= status < 500:
        return Unavailable(f"{facts.name} is not answering ({said})")
    return Rejected(f"{facts.name} rejected the request ({said})")


def _retry_after(error: Exception) -> float:
    """In seconds; 0 if the provider named no time."""
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = next((value for name, value in headers.items() if name.lower() == "retry-after"), "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date else 0


def _drop_parameter(said: str, ask: Ask, shaped: Shaped, facts: ModelFacts) -> str | None:
    sent = shaped.parameters
    own_turns = [one for one in sent["messages"] if one["role"] == "assistant"]
    if re.search(r"reasoning_content.*(must be passed back|is missing)|missing.{0,20}reasoning_content", said):
        was_known, facts.needs_thoughts = all("reasoning_content" in one for one in own_turns), True
        return None if was_known else "a turn without its thoughts"
    refused = [name for name in _THOUGHT_FIELDS if name in said]
    is_signed = any("thinking_blocks" in one or isinstance(one["content"], list) for one in own_turns)
    if any(name in one for name in refused for one in own_turns) or (is_signed and _BAD_THOUGHT.search(said)):
        facts.takes_thoughts = False
        return "its earlier thoughts"
    if re.search(r"reasoning.effort|support thinking", said) and "reasoning_effort" in sent:
        facts.effort = None
        return "reasoning_effort"
    if "temperature" in said and "temperature" in sent:
        facts.takes_temperature = False
        return "temperature"
    if re.search(r"max_(completion_)?tokens", said) and ("max_tokens" in sent or "max_completion_tokens" in sent):
        facts.length_parameter = "max_completion_tokens" if "max_tokens" in sent else None
        return "max_tokens"
    if re.search(r"response_format|schema|structured output|grammar", said) and "response_format" in sent:
        facts.refused.add(refusal_key("response_format", ask, facts))
        return "response_format"
    if _BAD_TOOLS.search(said) and "tools" in sent:
        facts.refused.add(refusal_key("tools", ask, facts))
        return "tools"
    return None
