import pytest

from ocrmill.ocr import Notice


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        ("Some writing could not be read.", " Scan it more finely, or use --engine vllm or auto."),
        (
            "Some text could not be read. Nothing that reads Greek is installed.",
            " Install Tesseract with ell.traineddata (on Debian: apt install tesseract-ocr tesseract-ocr-ell), "
            "give --models for it, or use --engine vllm.",
        ),
        ("Some numbers are probably wrong.", " --engine vllm may read them. Check it."),
        ("Reading this took over 0.5 s.", " Raise --page-timeout-seconds."),
        ('The model read "No. 5", and the embedded engine "No. 6--a".', ""),
        ('The model gave text that is not on the page: "git push --force".', ""),
    ],
)
def test_a_cause_is_a_message_without_its_advice_on_flags(cause, advice):
    assert Notice(code="unread_text", message=cause + advice).cause == cause
