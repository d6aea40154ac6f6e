"""What the service needs of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence

from ocrmill.ocr.errors import EngineUnavailable, OcrmillError
from ocrmill.ocr.results import EngineName, Page
from ocrmill.ocr.tasks import PageTask


class Engine(ABC):
    """A bad page is a `failed` result. `EngineUnavailable` means that the page is not to blame."""

    name: str
    reads_math: bool
    math_by_default: bool | None

    def __init__(self) -> None:
        self.on_room: Callable[[], None] = lambda: None  # for room that opens without a page ending

    @abstractmethod
    async def start(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    def room(self) -> tuple[int, float]:
        """How many pages, of what total cost, the next batch may hold. A full page costs 1."""

    @abstractmethod
    def run(self, batch: Sequence[PageTask]) -> Mapping[PageTask, Awaitable[Page]]:
        """Each page ends, and may be cancelled, by itself."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many full pages it works on at once."""

    @property
    @abstractmethod
    def model(self) -> str:
        """Differs whenever the same page could be read differently."""

    @property
    def page_engine(self) -> EngineName:
        """What a page that never reached the engine is put down to."""
        return "vllm" if self.name == "vllm" else "embedded"

    @property
    def unavailable_reason(self) -> str | None:
        """Why it cannot serve now."""
        return None

    def load(self) -> dict[str, float]:
        """Figures of its own for the batch records."""
        return {}


async def or_failed_page(result: Awaitable[Page], task: PageTask, engine: EngineName) -> Page:
    try:
        return await result
    except EngineUnavailable:
        raise
    except OcrmillError as error:
        return Page.failed(task.number, engine, error)
