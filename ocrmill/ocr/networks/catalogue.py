"""Which recognisers are installed for each script that the bundled model lacks, and what to install if none is."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.languages import BLACKLETTER, HAN, LATIN, SCRIPTS, Language, Recognisers, parse_lang
from ocrmill.ocr.networks.ppocr.files import name_of, recognisers_in
from ocrmill.ocr.networks.tesseract.installed import installed_models, recogniser_name

if TYPE_CHECKING:
    from ocrmill.ocr.networks.line import Recogniser


def installed_names(folder: Path | None) -> Recognisers:
    """Names the recognisers of each script that has any."""
    found = {script: _names_for(script, folder) for script in SCRIPTS}
    return {script: names for script, names in found.items() if names}


def recognisers_for(script: str, folder: Path | None, expected: Iterable[Language] = ()) -> list["Recogniser"]:
    """Lists those worth trying, the likeliest first. Languages that are expected rule out the script's others."""
    # These bring in OpenCV, which a parent that only lists the names does without.
    from ocrmill.ocr.networks.ppocr.recognition import PpocrRecogniser
    from ocrmill.ocr.networks.tesseract.recognition import TesseractRecogniser

    paths, models = _models_for(script, folder, expected)
    return [*map(PpocrRecogniser, paths), *map(TesseractRecogniser, models)]


def _names_for(script: str, folder: Path | None, expected: Iterable[Language] = ()) -> list[str]:
    paths, models = _models_for(script, folder, expected)
    return [*map(name_of, paths), *map(recogniser_name, models)]


def _models_for(script: str, folder: Path | None, expected: Iterable[Language]) -> tuple[list[Path], list[str]]:
    """Gives the folder's own models, and Tesseract's."""
    own = [path for path, its in recognisers_in(folder)[1].items() if script in its]
    models = installed_models()
    named = [language.code for language in expected if language.script == script]
    if named and all(code in models for code in named):
        return own, named
    wanted = dict.fromkeys([*(named or SCRIPTS[script].languages), script])
    return own, [model for model in wanted if model in models]


def latin_models(expected: Iterable[Language]) -> list[str]:
    """Gives Tesseract's models for the Latin languages that are named, where they are installed.

    English is left out, for a second reading makes it no better. Any model for blackletter stands in for another.
    """
    models = []
    for code in (language.code for language in expected if language.script == LATIN and language.code != "eng"):
        choices = (code, *BLACKLETTER) if code in BLACKLETTER else (code, code.title())
        models += [model for model in choices if model in installed_models()][:1]
    return list(dict.fromkeys(models))


def effective_lang(text: str | None) -> str | None:
    """Leaves out the languages that only the bundled model reads, for naming them changes nothing."""
    languages = parse_lang(text or "")
    used = (
        each.code for each in languages if each.script in SCRIPTS or each.code in BLACKLETTER or latin_models([each])
    )
    return ",".join(used) or None


def check_lang(lang: str | None, folder: Path | None) -> None:
    """Raises if the embedded engine cannot read a language that `lang` names."""
    for language in parse_lang(lang or ""):
        if language.code in BLACKLETTER and not latin_models([language]):
            remedy = _remedy(language.code, "frk" if language.code == "frk" else "script-frak")
            raise OcrmillError("not_supported", f"lang: Nothing that reads blackletter is installed. {remedy}")
        if language.script in (LATIN, HAN):
            continue
        if language.script not in SCRIPTS:
            raise OcrmillError(
                "not_supported",
                f"lang: nothing on the CPU reads the script {language.script} of {language.code}. Use --engine vllm.",
            )
        if not _names_for(language.script, folder, [language]):
            raise OcrmillError("not_supported", f"lang: {not_installed(language.script, language.code)}")


def not_installed(script: str, language: str | None = None) -> str:
    """Says what is lacking, and how to get it."""
    subject = f"{script} in the language {language}" if _names_for(script, None) and language else script
    return f"Nothing that reads {subject} is installed. {how_to_install(script, language)}"


def how_to_install(script: str, language: str | None = None) -> str:
    languages = SCRIPTS[script].languages
    model = language or languages[0]
    if model in languages:
        return _remedy(model, model.replace("_", "-"))
    return _remedy(script, f"script-{SCRIPTS[script].code.lower()}")


def _remedy(model: str, package: str) -> str:
    return (
        f"Install Tesseract with {model}.traineddata "
        f"(on Debian: apt install tesseract-ocr tesseract-ocr-{package}), give --models for it, or use --engine vllm."
    )
