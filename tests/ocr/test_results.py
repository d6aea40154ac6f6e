from ocrmill.ocr import joined_reasons


def test_a_remedy_that_reasons_share_is_said_once():
    messages = [
        "Some is unread. Scan it again.",
        'It reads "No. 5". Check it.',
        "Much is wrong. Scan it again.",
        'It reads "No. 6". Check it.',
        "Some is unread. Scan it again.",
        "One sentence.",
    ]
    assert joined_reasons(messages) == (
        'Some is unread. Much is wrong. Scan it again. It reads "No. 5". It reads "No. 6". Check it. One sentence.'
    )
