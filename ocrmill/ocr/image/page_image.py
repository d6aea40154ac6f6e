"""A decoded page."""

from dataclasses import dataclass, field

from ocrmill.ocr import EngineName, Notice, Page
from ocrmill.ocr.image.geometry import Frame
from ocrmill.ocr.image.pixels import Pixels


@dataclass
class PageImage:
    """Holds a decoded page. `width` and `height` are as a viewer shows it; `highres` may be smaller than that."""

    highres: Pixels
    width: int
    height: int
    dpi: float | None = None
    lowres: Pixels | None = None
    warnings: list[Notice] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        return self.highres.shape[1], self.highres.shape[0]

    @property
    def frame(self) -> Frame:
        return Frame(self.size, (self.width, self.height))

    def blank_result(self, number: int, engine: EngineName) -> Page:
        return Page(
            number=number,
            status="blank",
            engine=engine,
            width=self.width,
            height=self.height,
            dpi=self.dpi,
            warnings=self.warnings,
        )
