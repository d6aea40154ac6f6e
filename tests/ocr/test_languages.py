import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.direction import as_seen, reordered, resolved, with_marks_joined
from ocrmill.ocr.languages import canonical_lang, has_more_for
from ocrmill.ocr.networks.catalogue import check_lang
from ocrmill.ocr.text.pdf_layer.spelling import as_typed


@pytest.mark.parametrize(
    "given_as, meant",
    [
        ("ru,en", "rus,eng"),
        ("RUS+eng", "rus,eng"),
        (" ru, ru ", "rus"),
        ("ger,de-AT", "deu"),
        ("arb,ko-Hang,de-Latn", "ara,kor,deu"),
        ("frk,deu_latf,de-Latf,deu_frak", "frk"),
        ("script/Fraktur,dan_frak", "Fraktur"),
        ("script/Cyrillic", "Cyrillic"),
        ("", "auto"),
        ("auto", "auto"),
    ],
)
def test_lang_has_one_spelling(given_as, meant):
    assert canonical_lang(given_as) == meant == canonical_lang(meant)


@pytest.mark.parametrize("lang", ["russian language", "../rus", "xx", "en;rm -rf", "en," * 40])
def test_what_is_no_language_is_refused(lang):
    with pytest.raises(OcrmillError, match=r"^lang: ") as raised:
        canonical_lang(lang)
    assert raised.value.code == "bad_field"


def test_without_tesseract_only_the_bundled_scripts_are_served(no_tesseract):
    check_lang("en,hu,zh,chi_tra,ja,sr-Latn", None)
    for lang, package in (("el", "ell"), ("uk", "ukr"), ("vi", "vie"), ("Hebrew", "script-hebr"), ("frk", "frk")):
        with pytest.raises(OcrmillError, match=f"apt install tesseract-ocr tesseract-ocr-{package}\\)"):
            check_lang(f"en,{lang}", None)


def test_a_page_is_worth_reading_again_only_for_a_new_recogniser_of_its_own_script():
    had = {"Cyrillic": ["tesseract:rus"]}
    assert has_more_for(had, {"Cyrillic": ["tesseract:rus", "tesseract:ukr"]})
    assert not has_more_for(had, had | {"Greek": ["tesseract:ell"]})
    assert not has_more_for(had, {})


def backwards(word):
    return word[::-1]


@pytest.mark.parametrize(
    "seen, typed",
    [
        ([backwards("שקלים"), "250", backwards("הם")], "הם 250 שקלים"),
        (["." + backwards("חדשה"), "Microsoft", "Windows", backwards("מערכת")], "מערכת Microsoft Windows חדשה."),
        (["(" + backwards("ניקיון"), backwards("כולל") + ")", backwards("לחודש")], "לחודש (כולל ניקיון)"),
        ([")" + backwards("ניקיון"), backwards("כולל") + "(", backwards("לחודש")], "לחודש (כולל ניקיון)"),
        (["He", "wrote", backwards("עולם"), backwards("שלום"), "there", "today."], "He wrote שלום עולם there today."),
        (["+971", "4", "123", "4567", backwards("الهاتف")], "الهاتف +971 4 123 4567"),
        ([backwards("درهم"), "12.50", backwards("السعر")], "السعر 12.50 درهم"),
    ],
)
def test_a_line_as_it_lies_is_given_as_it_is_typed(seen, typed):
    assert "".join(reordered(*resolved(with_marks_joined(" ".join(seen)), False))) == typed


@pytest.mark.parametrize(
    "seen, typed",
    [
        *((text, text) for text in (".5 mg daily", ".NET Framework 4.8", "(30)", "grind()")),
        (".Google Cloud", "Google Cloud."),
        ("₪ 890", "890 ₪"),
        (")30(", "(30)"),
    ],
)
def test_a_line_without_such_letters_on_a_page_that_runs_to_the_left(seen, typed):
    assert "".join(reordered(*resolved(seen, True))) == typed


@given(st.lists(st.sampled_from(["שָׁלוֹם", "ספר", "12", "abc"]), max_size=5))
def test_no_character_is_lost_or_parted_from_its_marks(words):
    typed = "-".join(words)
    assert sorted(as_seen(typed)) == sorted(with_marks_joined(typed))


def test_presentation_forms_become_the_letters_that_were_typed():
    assert as_typed("\ufeb3\ufefc\ufee1") == "سلام"
