"""Makes up the words of a document: running text, names and figures."""

from functools import cache
from itertools import accumulate
from random import Random
from typing import TypeVar

from ocrmill.ocr.word_lists import words_above

Choice = TypeVar("Choice")

_COMMON = 120  # These are the words that a name seldom has.


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    known = [(word, zipf) for word, zipf in words_above(3.7, "en") if word.isalpha() and word.isascii()]
    known = [(word, zipf) for word, zipf in known if len(word) > 1 or word == "a"]
    return [word for word, _ in known], list(accumulate(10 ** (0.85 * zipf) for _, zipf in known))


class Author(Random):
    """Draws every choice of one page."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.capitals = self.among(0.01, 0.04, 0.08, 0.25)  # German has the most.
        self.figures = self.among(0, 0.01, 0.03, 0.1)
        self.currency = self.among("{}", "{}", "{}", "${}", "€ {}", "{} €", "£{}", "{} EUR", "$ {}")
        self.separators = self.among(",.", ",.", ".,", " ,")

    def maybe(self, chance: float) -> bool:
        return self.random() < chance

    def among(self, *choices: Choice) -> Choice:
        return self.choice(choices)

    def one_of(self, choices: str) -> str:
        return self.choice(choices.split("|"))

    def words(self, count: int) -> list[str]:
        words, weights = _vocabulary()
        return [self._in_text(word) for word in self.choices(words, cum_weights=weights, k=count)]

    def _in_text(self, word: str) -> str:
        if self.maybe(self.figures):
            return self.among(self.year, self.count, self.percent, self.citation, self.amount)()
        return word.capitalize() if self.maybe(self.capitals) else word

    def noun(self) -> str:
        return self.choice(_vocabulary()[0][_COMMON:])

    def name(self, fewest: int = 1, most: int = 4, case: str = "") -> str:
        """Gives a phrase that begins and ends with a noun. `case` is title, upper, lower or sentence."""
        count, case = self.randint(fewest, most), case or self.one_of("title|sentence")
        nouns = [self.noun().capitalize() if case == "title" else self.noun() for _ in range(count)]
        for index in range(1, count - 1):
            nouns[index] = self.one_of("of|and|the|in|for|to|&amp;|of|a") if self.maybe(0.3) else nouns[index]
        text = " ".join(nouns)
        return {"upper": text.upper().replace("&AMP;", "&amp;"), "lower": text}.get(case, text[0].upper() + text[1:])

    def sentence(self, fewest: int = 5, most: int = 28, end: str = ".") -> str:
        words = self.words(self.randint(fewest, most) - 1)
        text = " ".join([*(word + self.one_of(",|,|,|,|;|:") * self.maybe(0.07) for word in words), self.noun()])
        return text[0].upper() + text[1:] + end

    def sentences(self, fewest: int, most: int) -> str:
        ends = (self.one_of("?|!|.”|.)") if self.maybe(0.06) else "." for _ in range(self.randint(fewest, most)))
        return " ".join(self.sentence(end=end) for end in ends)

    def year(self) -> str:
        return str(self.randint(1900, 2035))

    def count(self) -> str:
        return str(self.randrange(1, 10 ** self.randint(1, 3)))

    def percent(self) -> str:
        return f"{self.uniform(0, 100):.{self.randint(0, 1)}f}%"

    def citation(self) -> str:
        return self.among(f"[{self.count()}]", f"({self.name(1, 1)} et al., {self.year()})", f"({self.year()})")

    def number(self, digits: int, decimals: int) -> str:
        text = f"{self.uniform(0, 10 ** self.randint(max(0, digits - 2), digits)):,.{decimals}f}"
        return text.translate(str.maketrans(",.", self.separators))

    def amount(self) -> str:
        return self.currency.format(self.number(4, 2))

    def date(self) -> str:
        day, month, year = self.randint(1, 28), self.randint(1, 12), self.year()
        named = self.one_of("January|March|May|June|August|October|Dec")
        return self.among(f"{day:02}.{month:02}.{year}", f"{month}/{day}/{year}", f"{day} {named} {year}")

    def code(self) -> str:
        letters = "".join(self.choices("ABDEHKMPRTXZ", k=self.randint(0, 3)))
        return f"{letters}{self.one_of('|-') * bool(letters)}{self.randrange(100, 10 ** self.randint(3, 9))}"

    def person(self) -> str:
        return self.among("{} {}", "{} {}", "{} K. {}", "Dr. {} {}").format(self.name(1, 1), self.name(1, 1))

    def link(self) -> str:
        path = "/".join(self.noun() for _ in range(self.randint(1, 4)))
        return self.among("https://{}.example/{}", "www.{}.example", "{0}@{0}.example").format(self.noun(), path)

    def address(self) -> list[str]:
        street = self.among("{1} {0} St", "{0} {1}", "{1} {0} Road,").format(self.name(1, 2, "title"), self.count())
        town = self.among("{1} {0}", "{0}, NY {1}").format(self.name(1, 2, "title"), self.randint(1000, 99999))
        more = [self.name(1, 2, "title"), f"Tel. {self.code()} {self.count()}", self.link(), f"VAT {self.code()}"]
        return [self.name(2, 4, "title"), street, town, *(line for line in more if self.maybe(0.3))]

    def value(self) -> str:
        return self.among(self.date, self.date, self.code, self.code, self.person, self.name, self.amount)()
