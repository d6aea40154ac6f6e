import re
import shutil
from contextlib import contextmanager
from pathlib import Path

_QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync".split()
)


@contextmanager
def chromium(**options):
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET, **options) as browser,
    ):
        yield browser


@contextmanager
def opened(browser, url, key="k", **options):
    """Fails on a script's error, an alert, or a request to anywhere else. `page.asked` holds the other dialogs."""
    context, problems = browser.new_context(**options), []
    # This also turns interception on before the page loads. Turned on by a test's route, it may miss the next request.
    context.route(re.compile(f"^(?!{re.escape(url)})http"), lambda route: route.abort())
    page = context.new_page()
    page.asked, page.agrees = [], True

    def answer(dialog):
        (problems if dialog.type == "alert" else page.asked).append(dialog.message or dialog.type)
        dialog.accept() if page.agrees else dialog.dismiss()

    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", answer)
    page.on("request", lambda request: request.url.startswith((url, "data:", "blob:")) or problems.append(request.url))
    page.goto(url)
    page.get_by_label("API key", exact=True).fill(key)
    try:
        yield page
    finally:
        context.close()
    assert problems == []


@contextmanager
def holding(page, url):
    """Keeps the next request to `url` unanswered while the block runs. It may reach the test only after the block."""
    held, is_released = [], False
    page.route(url, lambda route: route.continue_() if is_released else held.append(route), times=1)
    yield
    is_released = True
    for route in held:
        route.continue_()


def choose(page, *files):
    """Each file is a name and its content."""
    page.set_input_files("#files", [{"name": name, "mimeType": "", "buffer": content} for name, content in files])


def shown(page, text):
    page.get_by_text(text).filter(visible=True).first.wait_for()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def downloaded(page, format):
    page.get_by_role("combobox", name="Format").first.select_option(format)
    with page.expect_download() as download:
        press(page, "Download")
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def correct(page, old, new):
    page.locator(".part", has_text=old).filter(visible=True).first.click()
    page.get_by_label("Corrected text").fill(new)
    page.keyboard.press("Enter")
    page.locator(".part.corrected", has_text=new).wait_for()


def hand_in(page, file, keep):
    """Returns once the file is read: as an upload if `keep` is never, and as a job if it is always."""
    page.locator("#options").get_by_label("As a job").select_option(keep)
    choose(page, file)
    page.wait_for_function(
        "() => [...document.querySelectorAll('button')].some((b) => b.innerText === 'Download' && !b.disabled)"
    )


def at_a_doubt(page, position):
    """Waits until that doubt has its picture, and gives its reason."""
    reason = page.locator(".checker[aria-busy=false] .reason", has_text=f"{position}:")
    return reason.inner_text()
