"""The example documents, which `ocrmill bench` and `ocrmill check` read."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A checkout keeps them beside the package.
EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "examples"

LEFT_COLUMN = (
    "The mill stands where the river leaves the hills, and its wheel has turned for more than a hundred years. "
    "Farmers bring their grain each morning and take the flour away before the evening comes. This autumn was "
    "the busiest that anyone here remembers."
)
RIGHT_COLUMN = (
    "Wheat made up most of the work, though barley gained ground after the dry summer. The upper stones were "
    "dressed twice and the sluice was mended once. Next year we hope to open a second loft so that no cart has "
    "to wait outside in the rain."
)
TITLE, CAPTION = "Harvest Report", "Table 1: Grain ground in the autumn"
TABLE = "Grain Farms Tons Price", "Wheat 14 120 340.00", "Barley 9 75 215.50", "Rye 4 18 198.25"
REPORT_TEXT = "\n".join([TITLE, LEFT_COLUMN, RIGHT_COLUMN, CAPTION, *TABLE])
