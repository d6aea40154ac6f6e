"""Gets the replies to a page's prompts, and asks again where the model falls into a loop."""

import asyncio

from ocrmill.ocr import EngineUnavailable, OcrmillError
from ocrmill.ocr.engines.vllm.fleet import Fleet
from ocrmill.ocr.engines.vllm.request_body import SpooledPrompt, spooled
from ocrmill.ocr.families.family import Prompt, Reply

_LOOP_TEMPERATURES = (0.2, 0.4, 0.6)  # Surya's own client retries with these.


async def generate_all(
    fleet: Fleet, prompts: list[Prompt], bulk: bool, is_optional: bool = False, retries_loops: bool = True
) -> list[Reply]:
    """Sends the prompts side by side. If one fails, the others are withdrawn, unless the page can do without them."""
    with spooled(prompts) as requests:
        generate = _generate_optional if is_optional else _generate if retries_loops else _generate_once
        tasks = [asyncio.ensure_future(generate(fleet, request, bulk)) for request in requests]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()


async def _generate(fleet: Fleet, request: SpooledPrompt, bulk: bool) -> Reply:
    """Gets a reply. A loop is retried with more randomness, and more patience, in case the page does repeat itself."""
    fields = request.prompt.fields
    reply = await _generate_once(fleet, request, bulk)
    for patience, temperature in enumerate(_LOOP_TEMPERATURES, start=2):
        if reply.ending != "loop":
            break
        spent = reply.tokens
        reply = await fleet.generate(request, fields | {"temperature": temperature, "top_p": 0.95}, bulk, patience)
        reply.tokens += spent
    return reply


async def _generate_once(fleet: Fleet, request: SpooledPrompt, bulk: bool) -> Reply:
    return await fleet.generate(request, request.prompt.fields, bulk, patience=1)


async def _generate_optional(fleet: Fleet, request: SpooledPrompt, bulk: bool) -> Reply:
    """Gets a crop's reply, or an empty one if vLLM refuses: a place in doubt is better than a failed page."""
    try:
        return await _generate_once(fleet, request, bulk)
    except EngineUnavailable:
        raise
    except OcrmillError:
        return Reply("", "length")
