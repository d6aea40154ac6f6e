"""Other scripts, with the real Tesseract, on pages that a real Chromium has printed."""

import asyncio
import json
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageDraw, ImageFont

import ocrmill
from ocrmill.app.service import Service
from ocrmill.app.settings import Settings
from ocrmill.ocr import Options, is_cjk
from ocrmill.ocr.analyse.joined_scripts import is_in_joined_script
from ocrmill.ocr.analyse.page import analyse
from ocrmill.ocr.image import PageImage
from ocrmill.ocr.networks.ppocr.files import bundled
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.networks.tesseract.installed import installed_models
from tests.support import running
from tests.support.browser import chromium
from tests.support.documents import encoded, flat, share_read
from tests.support.simulated_vllm import doctags, image_of

pytestmark = pytest.mark.real

ENGLISH = "The library will be closed on Monday because of repairs to the roof."
NOTICES = {
    "rus": "Библиотека будет закрыта в понедельник из-за ремонта крыши.",
    "ukr": "Бібліотека буде зачинена в понеділок через ремонт її покрівлі.",
    "ell": "Το κτίριο θα μείνει κλειστό τη Δευτέρα λόγω επισκευών στη στέγη.",
    "heb": "הספרייה תהיה סגורה ביום שני בגלל תיקונים בגג.",
    "ara": "سوف تغلق المكتبة يوم الاثنين بسبب أعمال الصيانة.",
    "fas": "کتابخانه روز دوشنبه برای تعمیر سقف و چند کار دیگر بسته است.",
    "kor": "지붕 수리 때문에 월요일에는 도서관 문을 닫습니다.",
    "hin": "छत की मरम्मत के कारण पुस्तकालय सोमवार को बंद रहेगा।",
    "tha": "ห้องสมุดจะปิดทำการในวันจันทร์",
    "vie": "Thư viện sẽ đóng cửa vào thứ Hai để sửa chữa mái nhà.",
}
COLUMNS = (
    "הספרייה העירונית נפתחה בשנת 1987 ומאז היא משרתת את כל תושבי השכונה. בשנה האחרונה הושאלו 12,450 ספרים "
    "(כולל ספרי ילדים) ונרשמו מאות קוראים חדשים. המערכת החדשה של Microsoft Windows הותקנה בכל המחשבים באולם.",
    "בחודשי הקיץ התקיימו סדנאות כתיבה לבני נוער וערבי שירה למבוגרים. ההנהלה מודה לכל המתנדבים שעזרו לסדר את "
    "המדפים ולתקן ספרים ישנים. בשנה הבאה נרחיב את שעות הפתיחה ונוסיף חדר לימוד שקט בקומה השנייה.",
)
TABLE = [["חודש", "קוראים", "ספרים"], ["ינואר", "320", "1,100"], ["פברואר", "285", "940"], ["אפריל", "410", "1,375"]]
REPORT = (
    "<div dir=rtl><div style='display:flex;gap:50px'>{}</div><table border=1 cellpadding=8 width=100% "
    "style='border-collapse:collapse'>{}</table></div>"
).format("".join(f"<p style='flex:1'>{text}" for text in COLUMNS), "".join("<tr><td>" + "<td>".join(r) for r in TABLE))


@pytest.fixture(scope="module")
def printed(needs):
    needs(shutil.which("chromium"), "chromium"), needs.package("playwright")
    needs(installed_models().keys() >= NOTICES.keys(), f"scripts/install-languages {' '.join(NOTICES)}")

    @cache
    def pdf_of(*paragraphs):
        with chromium() as browser:
            page = browser.new_page()
            body = "".join(f"<div dir=auto style='margin:16px 0'>{text}</div>" for text in paragraphs)
            page.set_content(f"<body style=\"font:18px/1.6 'Noto Sans','Noto Sans Hebrew';margin:40px\">{body}")
            return page.pdf(width="800px", height="560px")

    return pdf_of


@pytest.fixture(scope="module")
def mill():
    with ocrmill.Mill(workers=1) as opened:
        yield opened


@pytest.fixture
def tessdata(tmp_path):
    """Gives the system's folder of languages, and an empty one."""
    listing = subprocess.check_output(["tesseract", "--list-langs"], text=True)
    (tmp_path / "tessdata").mkdir()
    return Path(re.search('"(.+)"', listing)[1]), tmp_path / "tessdata"


def scanned(pdf):
    return pdfium.PdfDocument(pdf)[0].render(200 / 72, grayscale=True).to_pil()


@pytest.mark.parametrize("language, turn", [*zip(NOTICES, [0, 90, 180, 270, 180, 0, 90, 180, 270, 180], strict=True)])
def test_each_script_is_read_unasked_as_a_layer_and_as_a_turned_scan(mill, printed, language, turn):
    pdf = printed(*[NOTICES[language]] * 3)
    layer, scan = (mill.ocr(each).pages[0] for each in (pdf, scanned(pdf).rotate(-turn, expand=True)))
    assert (layer.engine, layer.text.split()) == ("text_layer", NOTICES[language].split() * 3)
    assert (scan.status, scan.rotation) == ("ok", turn)
    assert [names[0] for names in scan.recognisers.values()] == [f"tesseract:{language}"]
    assert NOTICES[language] in scan.text


@pytest.mark.parametrize(("language", "is_joined"), [("ara", True), ("hin", True), ("kor", False), ("rus", False)])
def test_only_a_joined_script_is_detected_again_at_a_finer_scale(printed, language, is_joined):
    pixels = np.asarray(scanned(printed(f"<div style='font-size:12px'>{f'{NOTICES[language]}<br>' * 22}</div>")))
    found = analyse(load_models(None), PageImage(pixels, *pixels.shape[::-1]))
    assert len(found.lines) >= 22
    assert is_in_joined_script(load_models(None), found.pixels, found.components, found.lines) == is_joined


def test_a_page_and_a_line_may_mix_scripts(mill, printed):
    mixed = "На мельнице установлен двигатель Siemens мощностью 45 киловатт и новый насос."
    texts = [
        ENGLISH,
        mixed,
        *(NOTICES[name] for name in ("ell", "heb", "kor", "hin")),
        "图书馆因屋顶维修将于星期一闭馆。",
    ]
    (page,) = mill.ocr(scanned(printed(*texts))).pages
    assert (page.status, flat(page.text)) == ("ok", " ".join(texts))


@pytest.mark.parametrize(
    "sentence",
    [
        "Вчера компания {} объявила о новых правилах.",
        "أعلنت شركة {} أمس عن قواعد جديدة.",
        "어제 {} 회사가 발표했습니다.",
    ],
    ids=["rus", "ara", "kor"],
)
def test_latin_names_are_read_amid_a_script_that_the_bundled_model_lacks(mill, printed, sentence):
    names = ["Siemens", "Philips", "Nokia", "Renault", "Toyota"]
    text = mill.ocr(scanned(printed(*map(sentence.format, names)))).text
    assert [name for name in names if name in text] == names


def test_a_page_may_have_two_languages_of_one_script(mill, printed):
    texts = [*[NOTICES["ukr"]] * 3, "Эти работы выполняются в полном объёме.", NOTICES["rus"]]
    assert flat(mill.ocr(scanned(printed(*texts))).text) == " ".join(texts)


ARABIC = "أعلنت الوزارة أمس عن خطة جديدة لتطوير المدارس الحكومية خلال العام القادم."
PERSIAN = [
    "دولت امروز برنامه تازه برای گسترش مدارس کشور اعلام کرد.",
    "این طرح برای کمک به کودکان شهرهای کوچک تهیه شده است.",
]


def test_arabic_and_persian_on_one_page_each_get_their_model(mill, printed):
    (page,) = mill.ocr(scanned(printed(*[ARABIC] * 4, *PERSIAN))).pages
    assert page.status == "ok" and share_read(page.text, " ".join([*[ARABIC] * 4, *PERSIAN])) > 0.9


def test_a_page_partly_in_a_language_that_is_not_installed_is_flagged(printed, tessdata, monkeypatch):
    system, own = tessdata
    (own / "ara.traineddata").symlink_to(system / "ara.traineddata")
    scans = [scanned(printed(*[ARABIC] * 4, *more)) for more in ([], PERSIAN)]
    monkeypatch.setenv("TESSDATA_PREFIX", str(own))
    with ocrmill.Mill(workers=1) as mill:
        alone, partly = (mill.ocr(scan).pages[0] for scan in scans)
    assert (alone.status, partly.status) == ("ok", "low_confidence")
    assert "language that is not installed" in partly.warnings[0].message
    assert partly.warnings[0].bbox[1] > alone.blocks[-1].bbox[1]


@pytest.fixture
def latin_packages(needs):
    return Path(needs.variable("TEST_LATIN_PACKAGES"))


@pytest.fixture
def latin_mill(latin_packages, printed, monkeypatch):
    monkeypatch.setenv("TESSDATA_PREFIX", str(next(latin_packages.rglob("tessdata"))))
    with ocrmill.Mill(workers=1) as opened:
        yield opened


def test_blackletter_is_read_once_it_is_named(latin_mill, latin_packages):
    text = "Am Abend standen die Leute vor der Stadt\nund sprachen von der Reise, die sie\n"
    text += "am nächsten Morgen selbst antreten sollten."
    scan, font = Image.new("L", (1000, 400), 255), ImageFont.truetype(next(latin_packages.rglob("Blankenburg*")), 40)
    ImageDraw.Draw(scan).text((60, 80), re.sub("s(?=[a-z])", "ſ", text), 0, font, spacing=20)
    plain, named = (latin_mill.ocr(scan, lang=lang).pages[0] for lang in ("auto", "frk"))
    assert named.recognisers == {"Latin": ["tesseract:frk"]}
    assert share_read(plain.text, text) < share_read(named.text, text) > 0.9


def test_a_named_latin_language_spoils_no_other_text(latin_mill, printed):
    texts = [
        "Çalışanların yıllık toplantısı salı günü yapılacak.",
        ENGLISH,
        "Invoice AB-1047 for 1,250.00 Xylqua",
        "图书馆闭馆",
    ]
    assert flat(latin_mill.ocr(scanned(printed(*texts)), lang="tr,frk,fr").text) == " ".join(texts)


def test_a_name_in_another_script_is_read_inside_an_english_line(mill, printed):
    texts = [ENGLISH, "The letter was written by Андрей Морозов on behalf of the whole staff."]
    (page,) = mill.ocr(scanned(printed(*texts))).pages
    assert (flat(page.text), [*page.recognisers]) == (" ".join(texts), ["Cyrillic"])


def test_lone_words_that_pass_for_latin_are_read_and_the_english_is_left_alone(mill, printed):
    words = ["Москва", "самовар", "сахар", "Ракета", "вред", "Ирак", "χάρτης", "ακτή"]
    texts = [f"The one we took a copy of says {word} at the top, or so it appears." for word in words]
    assert flat(mill.ocr(scanned(printed(*texts))).text) == " ".join(texts)


def test_a_lone_word_is_doubted_if_nothing_reads_its_script(printed, no_tesseract):
    (page,) = ocrmill.read(scanned(printed(ENGLISH, "The parcel was marked Москва in red ink."))).pages
    words = [word for block in page.blocks for line in block.lines for word in line.words]
    assert [word.text[0] for word in words if word.confidence < 0.92] == ["M"]


@pytest.mark.parametrize("acronym", ["HCBE", "OKXM", "POB", "EMH", "OBEH", "XAH"])
def test_capitals_that_look_cyrillic_stay_latin_on_an_english_page(mill, printed, acronym):
    texts = [ENGLISH, f"({acronym})", f"{acronym} ({acronym[::-1]})", ENGLISH]
    (page,) = mill.ocr(scanned(printed(*texts))).pages
    assert (flat(page.text), page.recognisers) == (" ".join(texts), {})


@pytest.mark.parametrize("word", ["Москва", "самовар", "ГАЗПРОМ", "Αθήνα"])
def test_one_word_on_its_own_line_shows_its_script(mill, printed, word):
    assert word in mill.ocr(scanned(printed(ENGLISH, word, ENGLISH))).text


def test_a_short_cell_in_a_script_for_which_nothing_is_installed_is_flagged(printed, no_tesseract):
    (page,) = ocrmill.read(scanned(printed(ENGLISH, ENGLISH, "김민수"))).pages
    assert (page.status, page.recognisers) == ("low_confidence", {"Hangul": []})


@pytest.mark.parametrize("as_given", [bytes, scanned], ids=["layer", "scan"])
def test_hebrew_keeps_its_prefixed_numbers_and_its_lists(mill, printed, as_given):
    sentence = "מספר הקוראים בספרייה גדל מ-45 ל-63 בתוך שנה אחת."
    items = ["יש להחזיר את הספרים בזמן", "יש לשמור על השקט", "אסור לאכול"]
    document = mill.ocr(as_given(printed(sentence, "<ol dir=rtl><li>" + "<li>".join(items) + "</ol>")))
    lines = [line for line in mill.export(document, "md").decode().split("\n") if line]
    assert lines == [sentence, *(f"{number}. {item}" for number, item in enumerate(items, 1))]


def test_a_scan_with_arabic_indic_digits_is_not_trusted(mill, printed):
    (page,) = mill.ocr(scanned(printed(NOTICES["ara"], "قيمة الاشتراك السنوي ٤٥٠ جنيها لمدة ١٢ شهرا."))).pages
    assert page.status == "low_confidence" and "digits" in page.warnings[0].message


@pytest.mark.parametrize(
    "text",
    [
        "Кітапхана дүйсенбі күні шатырын жөндеуге байланысты жұмыс істемейді.",
        "زار وزير الدولة دار الكتب، ورد على الأسئلة.",
    ],
    ids=["letters that no installed model has", "spaces from another font"],
)
def test_a_sound_text_layer_is_kept(mill, printed, text):
    (page,) = mill.ocr(printed(text, text)).pages
    assert (page.engine, flat(page.text)) == ("text_layer", f"{text} {text}")


def test_latin_accents_stay_what_they_are(mill, printed):
    texts = ["Ședința de marți se ține în sala mică.", "Öğrenciler çalışmayı sürdürdü.", "Hétfőn műszaki szünet lesz."]
    (page,) = mill.ocr(scanned(printed(*texts))).pages
    assert (flat(page.text), page.recognisers) == (" ".join(texts), {})


@pytest.mark.parametrize("as_given", [bytes, scanned], ids=["layer", "scan"])
def test_columns_tables_numbers_and_brackets_run_from_right_to_left(mill, printed, as_given):
    document = mill.ocr(as_given(printed(REPORT)))
    *prose, table = document.pages[0].blocks
    assert flat(" ".join(block.text for block in prose)) == " ".join(COLUMNS)
    assert [row.split("\t") for row in table.text.split("\n")] == TABLE
    first, second = prose[0].lines[0].words[:2]
    assert (first.text, first.bbox[0] > second.bbox[0]) == ("הספרייה", True)
    paragraphs = ElementTree.fromstring(mill.export(document, "hocr")).findall(".//*[@class='ocr_par']")
    assert {paragraph.get("dir") for paragraph in paragraphs} == {"rtl"}


@pytest.mark.parametrize("language", ["rus", "ell", "heb", "ara", "hin", "tha", "kor"])
def test_the_searchable_pdf_can_be_searched(mill, printed, saved, language):
    scan = encoded(scanned(printed(*[NOTICES[language]] * 3)))
    pdf, phrase = mill.export(mill.ocr(scan), "pdf", scan), " ".join(NOTICES[language].split()[:3])
    assert pdfium.PdfDocument(pdf)[0].get_textpage().search(phrase).get_next()
    assert phrase in subprocess.check_output(["pdftotext", saved(pdf), "-"], text=True)
    assert NOTICES[language] in mill.ocr(pdf).text


def test_a_lacking_language_is_named_refused_and_read_once_it_is_installed(printed, saved, tmp_path, tessdata):
    scan = saved(encoded(scanned(printed(*[NOTICES["ukr"]] * 3))), "in/notice.png")
    saved(encoded(scanned(printed(ENGLISH))), "in/english.png")
    system, own = tessdata

    def run(*flags):
        return running.ocrmill(*flags, "--workers", 1, env={"TESSDATA_PREFIX": str(own)})

    def page(*flags):
        assert run("ocr", scan.parent, "--out", tmp_path / "out", *flags).returncode == 0
        return json.loads((tmp_path / "out/notice.png.json").read_bytes())["pages"][0]

    lacking, english = page(), (tmp_path / "out/english.png.json").stat().st_mtime_ns
    assert lacking["status"] == "low_confidence" and "reads Cyrillic is installed" in lacking["warnings"][0]["message"]
    remedy = "apt install tesseract-ocr tesseract-ocr-rus"
    assert remedy in flat(run("ocr", scan.parent, "--out", tmp_path / "out").stderr)
    refused = run("ocr", scan, "--lang", "ru,en")
    assert refused.returncode == 2 and remedy in flat(refused.stderr)

    (own / "rus.traineddata").symlink_to(system / "rus.traineddata")
    assert page() == lacking
    as_russian = page("--retry-failed")
    assert as_russian["status"] == "low_confidence" and "tesseract:rus" in as_russian["warnings"][0]["message"]
    (own / "ukr.traineddata").symlink_to(system / "ukr.traineddata")
    assert flat(page("--retry-failed")["text"]) == " ".join([NOTICES["ukr"]] * 3)
    assert (tmp_path / "out/english.png.json").stat().st_mtime_ns == english
    assert "Cyrillic: read by tesseract:rus, tesseract:ukr" in run("check").stdout


def test_a_damaged_model_is_reported_and_spoils_no_other_language(printed, saved, tessdata):
    system, own = tessdata
    (own / "rus.traineddata").symlink_to(system / "rus.traineddata")
    (own / "ukr.traineddata").write_bytes((system / "ukr.traineddata").read_bytes()[:100_000])
    scan, env = saved(encoded(scanned(printed(NOTICES["rus"])))), {"TESSDATA_PREFIX": str(own)}
    assert running.ocrmill("ocr", scan, "--workers", 1, env=env).stdout.strip() == NOTICES["rus"]
    checked = running.ocrmill("check", env=env)
    assert checked.returncode == 1 and "cannot load ukr.traineddata" in checked.stdout


def test_a_job_is_retried_for_a_language_that_was_installed_since(printed, tmp_path, tessdata, monkeypatch):
    scan = encoded(scanned(printed(NOTICES["ell"])))
    monkeypatch.setenv("TESSDATA_PREFIX", str(tessdata[1]))
    with running.server_process(tmp_path / "data", "--workers", 1) as http:
        job = f"/jobs/{http.post('/jobs', files={'file': scan}).json()['id']}"
        assert json.loads(http.get(f"{job}/pages").text.split("\n")[0])["status"] == "low_confidence"
        (tessdata[1] / "ell.traineddata").symlink_to(tessdata[0] / "ell.traineddata")
        running.wait_for(lambda: http.get("/stats").json()["recognisers"])
        http.post(f"{job}/retry").raise_for_status()
        running.wait_for(lambda: http.get(job).json()["status"] == "done")
        assert http.get(f"{job}/result?format=txt").text.strip() == NOTICES["ell"]


def test_a_recogniser_from_a_folder_stands_beside_the_bundled_one(printed, saved, no_tesseract):
    """The bundled weights get a Cyrillic dictionary, so only the choice of recogniser is shown."""
    model = onnx.load(bundled("rec"))
    cyrillic = iter(map(chr, range(0x410, 0x450)))
    characters = model.metadata_props.pop().value.strip("\n").split("\n")
    saved("\n".join(next(cyrillic, "ж") if is_cjk(c) else c for c in characters).encode(), "models/dict.txt")
    folder = saved(model.SerializeToString(), "models/cyrillic_rec.onnx").parent
    with ocrmill.Mill(workers=1, models=folder) as mill:
        (page,) = mill.ocr(scanned(printed(ENGLISH, NOTICES["rus"])), lang="ru").pages
    assert page.recognisers == {"Cyrillic": ["cyrillic_rec"]} and ENGLISH in page.text


@pytest.fixture
def hebrew_page(printed):
    return scanned(printed(*COLUMNS))


async def test_vllm_gets_a_turned_page_upright_and_is_checked_in_its_script(hebrew_page, vllm, tmp_path):
    async with running.serving(tmp_path / "data", vllm_url=[vllm.url]) as served:
        await served.service.wait_until_ready(60)
        hebrew_page.rotate(180).save(tmp_path / "turned.png")
        vllm.script.append(f"<text><loc_0><loc_0><loc_500><loc_500>{COLUMNS[0].replace('1987', '1937')}</text>")
        (page,) = await running.read_file(served.service, tmp_path / "turned.png", options=Options(verify="full"))
    sent = image_of(vllm.requests[-1]).convert("L").point(lambda grey: 255 * (grey < 128))
    assert page.rotation == 180 and sent.getbbox()[3] < 0.7 * sent.height
    assert {warning.code for warning in page.warnings} == {"readings_differ", "filled_in"}
    assert share_read(page.text, " ".join(COLUMNS)) > 0.95
    line = page.blocks[0].lines[0]
    assert line.words[0].bbox[0] < line.words[1].bbox[0]  # The page is upside down.
    assert line.polygon[0][0] > line.polygon[1][0] and line.words[0].polygon[0][0] > line.words[0].polygon[1][0]


@pytest.mark.parametrize("engine", ["vllm", "auto"])
async def test_a_models_answer_stands_in_a_script_that_is_not_installed(printed, vllm, saved, no_tesseract, engine):
    text = " ".join([NOTICES["rus"]] * 4)
    scan, vllm.always = saved(encoded(await asyncio.to_thread(lambda: scanned(printed(text))))), doctags(text)
    async with Service(Settings(engine=engine, vllm_url=[vllm.url], workers=1)) as service:
        (page,) = await running.read_file(service, scan)
    assert (page.engine, page.status, page.text) == ("vllm", "ok", text)


def test_the_web_page_carries_the_direction(printed, tmp_path):
    pdf = printed(ENGLISH, f"<div dir=rtl>PDF {NOTICES['heb']}</div>")
    with running.server_process(tmp_path, "--workers", 1) as http, chromium() as browser:
        page = browser.new_page()
        page.goto(http.url)
        page.locator("input[type=file]").first.set_input_files(
            {"name": "a.pdf", "mimeType": "application/pdf", "buffer": pdf}
        )
        page.locator(".block").nth(1).wait_for()
        assert page.locator(".block").evaluate_all("all => all.map(b => getComputedStyle(b).direction)") == [
            "ltr",
            "rtl",
        ]
