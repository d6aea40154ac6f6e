"""Gets the replies to a page's prompts, and asks again where the model falls into a loop."""

import asyncio

from ocrmill.ocr.engines.vllm.fleet import Fleet
from ocrmill.ocr.families.family import Prompt, Reply

_LOOP_TEMPERATURES = (0.2, 0.4, 0.6)  # Surya's own client retries with these.


async def generate_all(fleet: Fleet, prompts: list[Prompt], bulk: bool) -> list[Reply]:
    """Sends the prompts side by side. If one fails, the others are withdrawn."""
    tasks = [asyncio.ensure_future(_generate(fleet, prompt, bulk)) for prompt in prompts]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def _generate(fleet: Fleet, prompt: Prompt, bulk: bool) -> Reply:
    """Gets one reply.

    A loop is retried with more randomness, and more patience, in case the page does repeat itself.
    """
    reply = await fleet.generate(prompt, prompt.fields, bulk, patience=1)
    for patience, temperature in enumerate(_LOOP_TEMPERATURES, start=2):
        if reply.ending != "loop":
            break
        spent = reply.tokens
        reply = await fleet.generate(
            prompt, prompt.fields | {"temperature": temperature, "top_p": 0.95}, bulk, patience
        )
        reply.tokens += spent
    return reply
