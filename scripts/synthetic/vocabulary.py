"""Makes up text: sentences from the parts below, names, and the numbers of business papers."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Language:
    """Holds the parts of sentences, and of forms and tables. Bars part the choices."""

    subjects: str
    verbs: str
    objects: str
    endings: str
    goods: str
    fields: str
    columns: str  # These are of an invoice: the goods, their count, a price, and a sum.
    names: str
    decimal: str = ","


LANGUAGES = {
    "en": Language(
        "The committee|Our finance office|Every tenant|A qualified surveyor|The harbour authority|Mrs O'Neill|The jury",
        "approved|questioned|will finally settle|has notified us of|briefly examined|justified|objected to",
        "the quarterly figures|a difficult fitting|six boxes of fixings|the “urgent” appendix|its well-known warranty",
        "before the first frost|(subject to audit)|without any official notice|after a dozen meetings|in Zone IV",
        "Oak flooring|Brass hinge|Office chair|Filter paper|Copper pipe|Delivery|Window glazing|Labour|Jute sack",
        "Name|Address|Reference|Date|Account|Telephone|Amount|Occupation|Policy",
        "Item|Quantity|Price|Total",
        "Quentin Jaffray|Illa Lindqvist|Wei Zhang|Olive McIlroy|Yusuf Okafor",
        decimal=".",
    ),
    "de": Language(
        "Der Ausschuss|Die Geschäftsführung|Jeder Mieter|Ein vereidigter Prüfer|Das Bauamt|Frau Öztürk",
        "genehmigte|überprüfte|bezweifelt|erläuterte|beanstandet|veröffentlichte",
        "die jährliche Abrechnung|größere Maßnahmen|zwölf Kisten Schrauben|den „dringenden“ Anhang|die Gewährleistung",
        "vor dem ersten Frost|(unter Vorbehalt)|ohne förmliche Ankündigung|nach fünf Sitzungen|gemäß § 12",
        "Eichenparkett|Türbeschlag|Bürostuhl|Filterpapier|Kupferrohr|Lieferung|Verglasung|Arbeitszeit",
        "Name|Straße|Aktenzeichen|Datum|Konto|Telefon|Betrag|Beruf",
        "Artikel|Menge|Preis|Summe",
        "Jürgen Weiß|Änne Köhler|Ilse Müller|Björn Groß",
    ),
    "fr": Language(
        "Le comité|Notre trésorière|Chaque locataire|Un géomètre agréé|L’hôpital|Mme Lefèvre",
        "a approuvé|conteste|a déjà vérifié|précise|a reçu|réglera",
        "le décompte annuel|une clôture défectueuse|la main-d’œuvre|l’annexe française|les intérêts dus",
        "avant les gelées|(sous réserve)|sans préavis officiel|après douze réunions|à Noël",
        "Parquet en chêne|Charnière|Siège de bureau|Papier filtre|Tuyau de cuivre|Livraison|Fenêtre",
        "Nom|Adresse|Référence|Date|Compte|Téléphone|Montant|Métier",
        "Désignation|Quantité|Prix|Total",
        "Zoë Bérard|François Côté|Hélène Maître|Loïc Duval",
    ),
    "pl": Language(
        "Zarząd spółki|Nasza księgowa|Każdy najemca|Biegły rewident|Urząd gminy",
        "zatwierdza|kwestionuje|sprawdził|wyjaśnia|ogłosi",
        "roczne rozliczenie|źródło usterki|pięć skrzyń śrub|pilny załącznik|należność główną",
        "przed końcem miesiąca|(z zastrzeżeniem)|bez uprzedzenia|po dwóch posiedzeniach",
        "Deska dębowa|Zawias|Krzesło|Bibuła|Rura miedziana|Przesyłka|Oszklenie",
        "Nazwisko|Adres|Sygnatura|Data|Konto|Telefon|Kwota|Zawód",
        "Towar|Ilość|Cena|Wartość",
        "Łucja Żółć|Paweł Dąbrowski|Józef Kościelny",
    ),
    "ru": Language(
        "Комитет|Наш бухгалтер|Каждый жилец|Независимый эксперт|Городской совет",
        "утвердил|оспаривает|проверил|объясняет|опубликовал",
        "годовой отчёт|причину поломки|шесть ящиков гвоздей|срочное приложение|общую сумму",
        "до конца месяца|(с оговоркой)|без предупреждения|после двух заседаний",
        "Дубовая доска|Петля|Стул|Бумага|Медная труба|Доставка|Остекление",
        "Фамилия|Адрес|Номер|Дата|Счёт|Телефон|Сумма|Должность",
        "Товар|Количество|Цена|Итого",
        "Юлия Щербакова|Пётр Жуков|Эдуард Фёдоров",
    ),
}


class Writer:
    def __init__(self, language: str, chance: Random) -> None:
        self.language, self.chance = LANGUAGES[language], chance

    def one_of(self, choices: str) -> str:
        return self.chance.choice(choices.split("|"))

    def some_of(self, choices: str, count: int) -> list[str]:
        return self.chance.sample(choices.split("|"), count)

    def sentence(self) -> str:
        parts = self.language.subjects, self.language.verbs, self.language.objects, self.language.endings
        figure = f", {self.chance.choice([self.date, self.amount, self.code])()}" * (self.chance.random() < 0.3)
        return " ".join(map(self.one_of, parts)) + figure + "."

    def paragraph(self, fewest: int = 2, most: int = 5) -> str:
        return " ".join(self.sentence() for _ in range(self.chance.randint(fewest, most)))

    def title(self) -> str:
        text = self.one_of(self.language.objects)
        return text[0].upper() + text[1:]

    def amount(self, may_be_negative: bool = False) -> str:
        text = f"{self.chance.randrange(10 ** self.chance.randint(2, 7)) / 100:,.2f}"
        sign = "-" * (may_be_negative and self.chance.random() < 0.3)
        return sign + (text if self.language.decimal == "." else text.translate(str.maketrans(",.", ".,")))

    def date(self) -> str:
        day, month, year = self.chance.randint(1, 28), self.chance.randint(1, 12), self.chance.randint(1950, 2049)
        return self.chance.choice(
            [f"{day:02}.{month:02}.{year}", f"{year}-{month:02}-{day:02}", f"{month}/{day}/{year}"]
        )

    def code(self) -> str:
        letters = "".join(self.chance.choices("ABDEHKMPRTXZ", k=2))
        return f"{letters}-{self.chance.randrange(10**6):06}"
