"""What the service needs of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence

from ocrmill.ocr import EngineName, EngineUnavailable, OcrmillError, Page, PageTask
from ocrmill.ocr.languages import Recognisers


class Engine(ABC):
    """Reads batches of pages.

    A bad page is a `failed` result. `EngineUnavailable` means that the page is not to blame.
    """

    name: str
    reads_math: bool
    math_by_default: bool | None

    def __init__(self) -> None:
        self.on_room: Callable[[], None] = lambda: None  # This is called for room that opens without a page ending.

    @abstractmethod
    async def start(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    def room(self) -> tuple[int, float]:
        """Tells how many pages, of what total cost, the next batch may hold. A full page costs 1."""

    @abstractmethod
    def run(self, batch: Sequence[PageTask]) -> Mapping[PageTask, Awaitable[Page]]:
        """Starts a batch. Each page ends, and may be cancelled, by itself."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """Tells how many full pages it works on at once."""

    @property
    @abstractmethod
    def model(self) -> str:
        """Names the model. The name differs whenever the same page could be read differently."""

    @property
    def page_engine(self) -> EngineName:
        """Names the engine for a page that never reached one."""
        return "vllm" if self.name == "vllm" else "embedded"

    @property
    def unavailable_reason(self) -> str | None:
        """Tells why it cannot serve now, if it cannot."""
        return None

    @property
    def check_note(self) -> str | None:
        """Says how many cores it would take, if checking a model's answers has lately left vLLM's seats empty."""
        return None

    def recognisers(self) -> Recognisers:
        """Names the installed recognisers of each script that the bundled model lacks. This may block."""
        return {}

    def check_lang(self, lang: str | None) -> None:  # noqa: B027
        """Raises if it is known not to read one of these languages. This may block."""

    def load(self) -> dict[str, float]:
        """Gives the engine's own gauges, for /stats and the batch records."""
        return {}


async def or_failed_page(result: Awaitable[Page], task: PageTask, engine: EngineName) -> Page:
    """Awaits a page, and turns an error that is the page's own into a `failed` result."""
    try:
        return await result
    except EngineUnavailable:
        raise
    except OcrmillError as error:
        return Page.failed(task.number, engine, error)
