"""Has the system's LibreOffice make a tagged PDF of a document, or a plain .xlsx of a spreadsheet.

Each conversion starts from a fresh copy of `libreoffice_profile/`, which forbids links and holds our own macro.
"""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from ocrmill.ocr import OcrmillError, Source
from ocrmill.ocr.contents import Problem
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.unpack import landlock
from ocrmill.ocr.unpack.fields import copy_as_saved
from ocrmill.ocr.unpack.zips import holds_text, password_required
from ocrmill.ocr.workers.child import die_with_parent

PROGRAMS = ("writer", "impress", "calc", "math")

_PROFILE = Path(__file__).with_name("libreoffice_profile")
_ON_MACOS = "/Applications/LibreOffice.app/Contents/MacOS/soffice"
_WANTS_A_RESTART = 81
# These are by the files that the macro leaves.
_WARNINGS = {
    "fields": (
        "fields_not_read",
        "A field that shows the current date or the file's name is left out. Send a .docx, a .pptx or a PDF for it.",
    ),
    "comments": ("hidden_content", "Comments are left out."),
    "hidden_text": ("hidden_content", "Hidden text is left out."),
    "changes": ("hidden_content", "Tracked changes are read as if accepted, so deleted text is left out."),
    "notes": ("hidden_content", "The speaker's notes are left out."),
    "hidden_slides": ("hidden_content", "Hidden slides are left out."),
}
_KEPT_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "FONTCONFIG_", "XDG_DATA_", "XDG_CACHE_", "HOME", "TZ")
_READABLE = (
    "/usr /lib /lib64 /bin /etc /proc /sys /dev/null /dev/urandom /dev/random /nix/store /var/lib/libreoffice "
    "/var/spool/libreoffice /var/cache/fontconfig ~/.cache/fontconfig ~/.config/fontconfig ~/.fonts "
    "~/.local/share/fonts"
).split()


def find_program() -> Path | None:
    found = shutil.which("soffice") or shutil.which("libreoffice") or shutil.which(_ON_MACOS)
    return Path(found).resolve() if found else None


def lacking(programs: tuple[str, ...] = PROGRAMS) -> list[str]:
    """Lists those that are not installed. Distributions have a package for each."""
    if not (soffice := find_program()):
        return list(programs)
    registry = soffice.parents[1] / "share" / "registry"
    return [name for name in programs if registry.is_dir() and not (registry / f"{name}.xcd").exists()]


def how_to_install(programs: list[str]) -> str:
    return f"On Debian or Ubuntu, run: apt install {' '.join(f'libreoffice-{name}-nogui' for name in programs)}"


def convert(source: Source, program: str | None, target: Path) -> list[Problem]:
    """Writes the target, and gives warnings on what it lacks."""
    soffice, missing = find_program(), lacking((program,) if program else PROGRAMS)
    if not soffice or (program and missing):
        message = f"This file is read through LibreOffice, which is not installed. {how_to_install(missing)}"
        raise OcrmillError("not_installed", message)
    with TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name).resolve()
        copy_as_saved(source.path, folder / "document")  # It would put its lock file beside the original.
        shutil.copytree(_PROFILE, folder / "profile", copy_function=shutil.copyfile)
        _run(soffice, folder, source.password)
        if (folder / "done").exists():
            (folder / "result").replace(target)
            warnings = [warning for sign, warning in _WARNINGS.items() if (folder / sign).exists()]
        elif (folder / "locked").exists():
            raise password_required("The file", bool(source.password))
        else:
            raise OcrmillError(
                "unreadable", "LibreOffice cannot open the file, which may be damaged. Save it again, or as a PDF."
            )
    if lacking(("math",)) and file_type(source.path) == "ZIP" and holds_text(source.path, "word/", rb"<m:oMath\b"):
        warnings.append(("formulas_not_read", f"Its formulas are missing. {how_to_install(['math'])}"))
    return warnings


def _run(soffice: Path, folder: Path, password: str | None) -> None:
    """Starts the real program where there is one, since the child of its script would outlive a killed worker."""
    real = soffice.with_name("soffice.bin")
    command = [str(real if real.exists() else soffice), "--headless", "--norestore"]
    command += [f"-env:UserInstallation={(folder / 'profile').as_uri()}", "macro:///Standard.Ocrmill.Convert"]
    environment = {name: value for name, value in os.environ.items() if name.startswith(_KEPT_VARIABLES)}
    environment |= {"LANG": "C.UTF-8", "TMPDIR": str(folder), "FOLDER": folder.as_uri(), "PASSWORD": password or ""}
    environment["DOCUMENT_TYPE"] = file_type(folder / "document")

    def confine() -> None:
        die_with_parent()
        if real.exists():  # A wrapper, such as a snap's, has its files elsewhere.
            landlock.read_only_under(
                [folder, soffice.parents[1], *(Path(os.path.expanduser(path)) for path in _READABLE)]
            )

    quiet = subprocess.DEVNULL
    for _ in range(2):
        ended = subprocess.run(command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet, preexec_fn=confine)
        if ended.returncode != _WANTS_A_RESTART:
            return
