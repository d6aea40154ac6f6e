"""Notices text in a script that the recogniser lacks in part. It is sure of the wrong letters that it gives for one."""

import re

# A model may know most letters of Greek or Vietnamese. Here is one that it then lacks, and how the text shows.
_PARTLY_KNOWN = {
    "ά": re.compile("[α-ω]{3}"),
    "ộ": re.compile("[ĩũơư]|đ[àáãăâêôồìò]|[ăêôồà]ng\\b|\\b(?:hò|xã)"),
}
_LOOK_ALIKES = re.compile("[Α-ω][a-z]{1,3}[Α-ω][a-z]")  # A Cyrillic word comes out as Greek and Latin letters.


def foreign_share(text: str, alphabet: list[str]) -> float:
    """Estimates the share of the words that are wrong for that reason. Of Greek or Vietnamese, it is about half."""
    for letter, sign in _PARTLY_KNOWN.items():
        if len(sign.findall(text)) > max(1, len(text) / 150) and letter not in alphabet:
            return 0.5
    return len(_LOOK_ALIKES.findall(text)) / max(1, len(text.split()))
