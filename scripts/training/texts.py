"""Makes up the words of a line: prose in many languages, figures, codes, and the signs that are seldom seen."""

import re
import string
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from random import Random

from wordfreq import get_frequency_dict

FRACTIONS = "½¼¾⅓⅔⅛⅜⅝⅞"
MARKS = "•●■○□✓✗"
RAISED, LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "₀₁₂₃₄₅₆₇₈₉"
_GREEK = "αβγδεζηθκλμνξπρστφχψωΓΔΘΛΠΣΦΨΩ"
_SIGNS = "§¶©®™°±×÷≤≥≈≠∞→←†‡·…‰¢£¥€₹₽₩₺–—−‘’“”„«»¡¿ªº"
_ACCENTED = "àáâãäåæçèéêëìíîïðñòóôõöøùúûüýþāăąćčďđēėęěğģīįķĺļľłńņňőœŕřśşšťūůűųźżžșț"
ALPHABET = "".join(map(chr, range(32, 127))) + _ACCENTED + _ACCENTED.upper() + "ßıİſ" + _GREEK + _SIGNS
ALPHABET += FRACTIONS + MARKS + RAISED + LOWERED

_LANGUAGES = ["en"] * 26 + "de fr es pl cs tr ro pt".split() * 2 + "it nl sv da nb fi hu sk sl lt lv is id ca".split()
_UNITS = "kg g mg ml ML L l m cm mm km lb lbs. oz pcs x X μg μm °C °F kW Ω m² m³ cm² ‰ ‰ % % h min".split()
_CURRENCIES = "$ $ $ £ € € ₹ ₹ ₹ ¥ ₽ ₩ ₺ RM Rs. USD CHF R$ S$".split()
_LABELS = "Tel Fax No No. Ref ID Qty Tax VAT Inv Date Total Item Vol. Fig. pp. Mr. Dr. St. Ltd. Inc. P.O. e.g.".split()
_NUMBERED = "Part Phase Class class Type type Stage Title Annex Chapter War Level".split()
_ROMAN = "I I I II II II III III III IV V VI VII VIII IX X XI XII XIII XVIII XXIII XL ii iii iv vi xii".split()


@cache
def _vocabulary(language: str) -> tuple[list[str], list[float]]:
    """Draws rare words more often than they occur, and so names too."""
    listed = get_frequency_dict(language, "best" if language == "en" else "small").items()
    usable = [(word, share) for word, share in listed if share > 4e-8 and not set(word) - set(ALPHABET[33:])]
    usable = [(word, share) for word, share in usable if word[0].isalpha() and (len(word) > 1 or share > 1e-3)]
    return [word for word, _ in usable], list(accumulate(share**0.72 for _, share in usable))


class Author:
    """Writes one line, in one language and one way with capitals."""

    def __init__(self, chance: Random, language: str | None = None) -> None:
        self.chance, self.language = chance, language or chance.choice(_LANGUAGES)
        self.capitals = chance.choices(["few", "first", "all"], [6, 1.5, 2.2])[0]

    def line(self, length: int) -> list[str]:
        """Gives words with about so many characters in all."""
        kinds = [self.phrase, self.figure, self.code, self.rare, self.address, self.program]
        shares = self.chance.choices(
            [(30, 2, 0.4, 1.5, 0.2, 0), (4, 4, 1.5, 0.5, 0.1, 0), (4, 1, 0, 5, 0, 0), (3, 1, 3, 0, 3, 1.5)],
            [9, 6, 4, 2],
        )[0]
        words: list[str] = []
        while len(" ".join(words)) < length:
            words += self.chance.choices(kinds, shares)[0]().split()
        return words

    def word(self) -> str:
        words, weights = _vocabulary(self.language)
        word = self.chance.choices(words, cum_weights=weights)[0]
        if self.language == "de" and self._may(0.4):  # The lists are case-folded.
            word = word.replace("ss", "ß")
        if self.language == "tr":
            return self._cased(word, lambda text: text.replace("i", "İ").upper())
        return self._cased(word, str.upper)

    def phrase(self) -> str:
        word = self.word()
        if self._may(0.05):
            word += self._one("- - - / — – ’ & .") + self.word()
        if self._may(0.07):
            before, after = self._one("() () () [] “” “” \"\" '' ‘’ «» „“ ¿? ¡!")
            word = before * self._may(0.8) + word + after * self._may(0.8)
        return word + self._one(", , , , , . . . . : : ; ! ? - ’s ... … .,") * self._may(0.2)

    def figure(self) -> str:
        number = self.number()
        forms = [
            number,
            number,
            number + self._one(", . : ; ) *"),
            self._one("- - − + ± < > # @ ~ × x *") + number,
            f"({number})",
            self._one(*_CURRENCIES) + " " * self._may(0.25) + number,
            self._one(*_CURRENCIES) + number,
            number + " " * self._may(0.5) + self._one(*_UNITS, "€", "¢"),
            self._digits(2)
            + (mark := self._one("/ - ."))
            + self._digits(2)
            + mark
            + self._one("19 20")
            + self._digits(2),
            f"{self._digits(2)}:{self._digits(2)}" + f":{self._digits(2)}" * self._may(0.5),
            self._one("1 1 17 18 19 20") + self._digits(2) + self._one(", . ; s") * self._may(0.3),
            f"{self._digits(1, 4)}{self._one('- – / x')}{self._digits(1, 4)}",
            self._cased(self._one(*_LABELS), str.upper)
            + ":" * self._may(0.5)
            + " " * self._may(0.7)
            + self._digits(1, 8),
            self._one("- - – : = & / | + * x @ # %"),
        ]
        return self.chance.choice(forms)

    def number(self) -> str:
        whole = int(self._digits(1, self.chance.choice([1, 2, 2, 3, 4, 7])))
        text = (f"{whole:,}" if self._may(0.7) else str(whole)) + f".{self._digits(1, 3)}" * self._may(0.2)
        text = text + f".{self._one(self._digits(2), self._digits(2), '00')}" * ("." not in text and self._may(0.5))
        return text.translate(str.maketrans(".,", ",.")) if self._may(0.25) else text

    def code(self) -> str:
        """Has no language to lean on. Its letters and digits mostly come in groups."""
        letters = string.ascii_uppercase if self._may(0.85) else string.ascii_letters
        groups = (
            self.chance.choice(
                [
                    self._digits(2, 9),
                    self._digits(1, 4),
                    self._one("0 0 0 0 1 1 9 9 2 3 4 5 6 7 8 * X - =") * self.chance.randint(3, 12),
                    "".join(self.chance.choices(letters, k=self.chance.randint(1, 4))),
                ]
            )
            for _ in range(self.chance.randint(1, 4))
        )
        return self.chance.choice(["", "", "", "-", "/", "."]).join(groups)

    def rare(self) -> str:
        greek, fraction = self._one(*_GREEK, *"αβγγμκ"), self._one(*FRACTIONS, *"½¼¾" * 2)
        forms = [
            self._digits(1, 2) + fraction + self._one('% " , .') * self._may(0.3),
            self._digits(0, 1) + fraction,
            self._one(
                greek, f"{greek}-{self.word()}", f"{self.word()}-{greek}", greek + self._one(*string.ascii_letters)
            ),
            self._one(*_ROMAN) + self._one(", . ) a b") * self._may(0.3),
            f"{self._plain().title()} {self._one(*_ROMAN)}",
            f"{self._one(*_NUMBERED)} {self._one(*_ROMAN[:10])}",
            self._one("I I'm I’ll It If In Is Ill Illinois Ian AI Al All III. Il Ile IL ID Inc I. A.I."),
            f"{self._one(*'§§¶≤≥≈≠±×÷→←∞©=<>')}{' ' * self._may(0.7)}{self.number()}",
            self.number() + " " * self._may(0.5) + self._one("‰ ‰ % ° °C º ª"),
            self.word()
            + self._one(*"®™†‡*", self._raised(), self._raised(), "," + self._raised(), "." + self._raised()),
            self._one("10 10 10 m x 2 s cm") + "⁻" * self._may(0.3) + self._raised(),
            self._one("H CO O N x a CH SO") + self._one(*LOWERED) + self._one("O H") * self._may(0.3),
            f"{self._one(*MARKS, *'••·*-–')} {self.word()}",
            self._one(*ALPHABET[1:].translate(dict.fromkeys(map(ord, RAISED + LOWERED + "_ſ`^")))),
        ]
        return self.chance.choice(forms)

    def address(self) -> str:
        parts = [self._one(self._plain(), self._plain(), self._digits(1, 4)) for _ in range(self.chance.randint(1, 3))]
        name = self._one("_ _ _ . -").join([self._plain(), *parts[1:]])
        host = f"{self._plain()}.{self._one('com org net de co.uk gov io')}"
        file = f"{name}.{self._one('pdf xlsx txt html docx py')}"
        return self._one(f"{name}@{host}", f"{name}@{host}", name, file, f"www.{host}", f"https://{host}/{name}")

    def program(self) -> str:
        name, other = self._plain(), self._plain()
        calls = f"{name}({other})", f"{name}.{other}();", f"{name}[{self._digits(1)}]", f"__{name}__", f"<{name}>"
        return self._one(
            *calls, name + other.title(), f"{{{name}}}", f"{name}\\{other}", f"`{name}`", f"{name}^2", "=="
        )

    def machine_line(self) -> str:
        """Gives a piece of a passport's machine-readable zone."""
        country = "".join(self.chance.choices(string.ascii_uppercase + "OOO", k=3))
        names = f"P<{country}{self._plain()}<<{self._plain()}<{self._plain()}".upper()
        numbers = f"{country[0]}{self._digits(9)}{country}{self._digits(7)}{self._one('M F <')}{self._digits(7)}"
        line = self._one(names.ljust(44, "<"), numbers.ljust(42, "<") + self._digits(2))
        return line[self.chance.choice([0, 0, 8, 16]) :]

    def _cased(self, word: str, upper: Callable[[str], str]) -> str:
        if self.capitals == "all" or self._may(0.02):
            return upper(word)
        return upper(word[0]) + word[1:] if self.capitals == "first" or self._may(0.14) else word

    def _plain(self) -> str:
        words, weights = _vocabulary("en")
        return re.sub("[^a-z]", "", self.chance.choices(words, cum_weights=weights)[0]) or "a"

    def _digits(self, least: int, most: int | None = None) -> str:
        return "".join(self.chance.choices("0001112234567889956", k=self.chance.randint(least, most or least)))

    def _raised(self) -> str:
        return "".join(self.chance.choices(RAISED[:-1], k=self.chance.choice([1, 1, 2])))

    def _one(self, *choices: str) -> str:
        """Chooses among its arguments, or among the words of a single one."""
        return self.chance.choice(choices if len(choices) > 1 else choices[0].split())

    def _may(self, share: float) -> bool:
        return self.chance.random() < share
