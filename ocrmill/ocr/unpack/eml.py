"""A message in the Internet's format (.eml), or a mailbox of them."""

import base64
import codecs
import email
import email.policy
import mailbox
import mimetypes
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from pathlib import Path
from typing import cast

import webencodings

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.decode.sniff import HEAD_BYTES, is_mail
from ocrmill.ocr.unpack.extraction import Extraction
from ocrmill.ocr.unpack.html_body import html_blocks
from ocrmill.ocr.unpack.messages import SHOWN_FIELDS, add_message

_BODY_TYPES = ("text/plain", "text/html")
_META_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", re.I)
_AS_IT_CAME = email.policy.compat32.clone(max_line_length=0, mangle_from_=False)


def unpack_eml(path: Path, found: Extraction) -> None:
    if _unpack_mailbox(path, found):
        return
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
        message = email.message_from_bytes(content, policy=_AS_IT_CAME)
        leaves = list(_leaves(message))
    except (MessageError, RecursionError) as error:
        raise OcrmillError("unreadable", "The message is damaged. Save it again from a mail program.") from error
    bodies = [leaf for leaf in leaves if _is_body(leaf)]
    charset = next(filter(None, (body.get_content_charset() for body in bodies)), None)
    names = "Subject", *SHOWN_FIELDS
    fields = {name: _without_encoded_words(_field_as_written(message, name, charset)) for name in names}
    texts = [(_text_of(body), body.get_content_subtype() == "html") for body in bodies]
    add_message(found, "", fields["Subject"], fields, texts)
    for leaf in leaves:
        if not _is_body(leaf):
            found.add_bytes(_name_of(leaf, charset), _content(leaf))


def _unpack_mailbox(path: Path, found: Extraction) -> bool:
    """Adds each message of a mailbox, and tells whether it is one. A single message may begin like one too."""
    with path.open("rb") as file:
        if file.read(5) != b"From ":
            return False
    with closing(mailbox.mbox(path, create=False)) as box:
        keys = box.keys()
        if len(keys) < 2 or not is_mail(box.get_bytes(keys[1])[:HEAD_BYTES]):
            return False
        for number, key in enumerate(keys, start=1):
            found.add_bytes(f"{number}.eml", box.get_bytes(key))
    return True


def _leaves(part: Message) -> Iterator[Message]:
    """Yields the texts and the attachments in order. Of the forms of one text, it takes the last, as a reader does."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children = [list(_leaves(cast(Message, child))) for child in part.get_payload()]
    if part.get_content_subtype() == "alternative":
        shown = next((leaves for leaves in reversed(children) if any(map(_shows_text, leaves))), None)
        if shown:
            children = [[leaf for leaf in leaves if leaves is shown or not _is_body(leaf)] for leaves in children]
    yield from (leaf for leaves in children for leaf in leaves)


def _is_body(part: Message) -> bool:
    disposition = part.get_content_disposition()
    is_attached = disposition == "attachment" or (part.get_filename() and disposition != "inline")
    has_lost_its_parts = part.get_content_maintype() == "multipart"
    return (part.get_content_type() in _BODY_TYPES or has_lost_its_parts) and not is_attached


def _shows_text(part: Message) -> bool:
    if not _is_body(part):
        return False
    return bool(html_blocks(_text_of(part)) if part.get_content_subtype() == "html" else _text_of(part).strip())


def _text_of(body: Message) -> str:
    content = _content(body)
    named_within = body.get_content_subtype() == "html" and _META_CHARSET.search(content)
    text = _decoded(content, body.get_content_charset() or (named_within[1].decode() if named_within else None))
    breaks_words = str(body.get_param("delsp", "")).lower() == "yes"  # Then a space at a line's end only joins it.
    return re.sub(r"(?<!--) \r?\n(?!>)", "", text) if breaks_words else text


def _content(part: Message) -> bytes:
    if not part.is_multipart():
        return cast(bytes, part.get_payload(decode=True) or b"")
    inner = b"".join(cast(Message, child).as_bytes(policy=_AS_IT_CAME) for child in part.get_payload())
    with suppress(ValueError):  # Some programs encode an attached message, though that is not allowed.
        if str(part.get("Content-Transfer-Encoding", "")).strip().lower() == "base64":
            return base64.b64decode(inner)
    return inner


def _name_of(part: Message, charset: str | None) -> str:
    headers = "".join(
        f"{name}: {_field_as_written(part, name, charset)}\n" for name in ("Content-Type", "Content-Disposition")
    )
    if name := email.message_from_string(headers).get_filename():
        return _without_encoded_words(name)
    return "attachment" + (mimetypes.guess_extension(part.get_content_type()) or "")


def _field_as_written(message: Message, name: str, charset: str | None) -> str:
    """Gives a field on one line. Bytes past ASCII are in UTF-8 by today's standard, and were in the body's charset."""
    values = [str(value) for key, value in message.raw_items() if key.lower() == name.lower()]
    content = re.sub(r"\r?\n", "", ", ".join(values)).encode(errors="surrogateescape")
    with suppress(UnicodeDecodeError):
        return content.decode()
    return _decoded(content, charset)


def _without_encoded_words(text: str) -> str:
    try:
        pieces = decode_header(text)
    except MessageError:
        return text
    return "".join(
        piece if isinstance(piece, str) else _decoded(piece, charset or "raw-unicode-escape")
        for piece, charset in pieces
    )


def _decoded(content: bytes, charset: str | None) -> str:
    """Takes a charset's name as browsers and mail programs do: GB2312 means GBK, and ISO-8859-1 means Windows-1252."""
    name = (charset or "").partition("*")[0]  # A language may follow.
    known = webencodings.lookup(name) if name not in ("us-ascii", "ascii") else webencodings.UTF8
    try:
        return content.decode(known.codec_info.name if known and known.name != "replacement" else name, "replace")
    except (LookupError, ValueError):
        return content.decode(errors="replace")
