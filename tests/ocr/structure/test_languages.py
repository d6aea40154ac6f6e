import pytest

from ocrmill.ocr import Block
from ocrmill.ocr.structure.languages import languages_of
from tests.support.results import page_of


@pytest.mark.parametrize(
    "text, language",
    [
        ("Le moulin se trouve au bord de la rivière depuis plus de deux cents ans.", "fr"),
        ("DE MOLEN STAAT AL MEER DAN HONDERD JAAR AAN DE RIVIER", "nl"),
        ("Эта мельница стоит у реки уже больше ста лет, и она всё ещё работает.", "ru"),
        ("Цей млин стоїть біля річки вже понад сто років, і він досі працює.", "uk"),
        ("هذه الطاحونة موجودة على النهر منذ أكثر من مائة عام", "ar"),
        ("यह चक्की सौ साल से नदी के पास है", "hi"),
        ("물레방아는 강가에 있다", "ko"),
        ("水車は川のそばにあります", "ja"),
        ("这座磨坊在河边已经有两百多年的历史了，现在还在使用。", "zh"),
        ("Mae'r felin wedi sefyll wrth yr afon ers dros ddau gan mlynedd.", None),  # Welsh has no list.
        ("Total 12.50", None),
        ("α β γ", None),
        ("", None),
    ],
)
def test_a_language_is_named_only_if_the_text_shows_it(text, language):
    assert languages_of(page_of(Block(text=text))) == (language, [language])
