"""Strips compressed pictures to what draws them. A photograph's file also holds its place, its owner and previews."""

import re
import struct
from collections.abc import Iterator

_SCAN, _END, _JFIF, _ADOBE, _COMMENT = 0xDA, 0xD9, 0xE0, 0xEE, 0xFE
_APPLICATIONS = range(0xE0, 0xF0)
# Within a scan, a zero or a restart marker may follow 0xFF, and more of them may pad any marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")

_JP2_BOXES = (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jpch", b"jplh")
_J2K_COMMENT, _J2K_TILE, _J2K_END = b"\xff\x64", b"\xff\x90", b"\xff\xd9"


def bare_jpeg(jpeg: bytes) -> bytes:
    """Leaves out EXIF, XMP, comments and all that follows the picture. JFIF and Adobe's segment tell its colours."""
    parts, at = [jpeg[:2]], 2
    while (found := _MARKER.search(jpeg, at)) and (marker := found[0][1]) != _END:
        at = found.end() + int.from_bytes(jpeg[found.end() : found.end() + 2])
        segment = jpeg[found.start() : at]
        if marker == _SCAN:
            following = _MARKER.search(jpeg, at)
            at = following.start() if following else len(jpeg)
            parts.append(jpeg[found.start() : at])
        elif marker == _JFIF and segment[4:9] == b"JFIF\0" and len(segment) >= 16:
            parts.append(segment[:2] + b"\0\x10" + segment[4:16] + b"\0\0")  # A thumbnail would follow.
        elif (marker == _ADOBE and segment[4:9] == b"Adobe") or (marker != _COMMENT and marker not in _APPLICATIONS):
            parts.append(segment)
    return b"".join([*parts, bytes([0xFF, _END])])


def bare_jp2(jp2: bytes) -> bytes:
    """Keeps the boxes that describe the first picture of a JPEG 2000 file, and its codestream."""
    head = b""
    for kind, body in boxes_in(jp2):
        if kind == b"jp2c":
            return head + box(kind, _bare_codestream(body))
        head += box(kind, body) if kind in _JP2_BOXES else b""
    return head


def boxes_in(jp2: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yields the kind and the body of each box."""
    at = 0
    while at + 8 <= len(jp2):
        length, kind = struct.unpack_from(">I4s", jp2, at)
        body = at + (16 if length == 1 else 8)
        length = int.from_bytes(jp2[at + 8 : body]) if length == 1 else length or len(jp2) - at
        yield kind, jp2[body : at + length]
        at += max(length, 8)


def box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body) + 8, kind) + body


def _bare_codestream(stream: bytes) -> bytes:
    parts, at = [stream[:2]], 2
    while at + 4 <= len(stream) and (marker := stream[at : at + 2]) != _J2K_END:
        if marker == _J2K_TILE:  # The last tile may leave its length open.
            length = int.from_bytes(stream[at + 6 : at + 10]) or len(stream[at:].rsplit(_J2K_END, 1)[0])
        else:
            length = 2 + int.from_bytes(stream[at + 2 : at + 4])
        if marker != _J2K_COMMENT:
            parts.append(stream[at : at + length])
        at += length
    return b"".join([*parts, _J2K_END])
