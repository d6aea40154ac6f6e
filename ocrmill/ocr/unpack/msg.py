"""A message that Outlook saved (.msg)."""

from dataclasses import replace
from email.utils import format_datetime
from pathlib import Path

import olefile
from oxmsg import Message
from oxmsg.attachment import Attachment
from oxmsg.domain import constants as ids
from oxmsg.storage import Storage

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.unpack.extraction import Extraction, too_deep
from ocrmill.ocr.unpack.messages import add_message

_PROPERTIES, _ATTACHED_MESSAGE = "__properties_version1.0", "__substg1.0_3701000D"
_RECIPIENT_TYPES = {"To": 1, "Cc": 2}


def unpack_msg(path: Path, found: Extraction) -> None:
    try:
        with olefile.OleFileIO(path) as file:
            storage = Storage.from_ole(file)
        _add(storage, "", found)
    except OcrmillError:
        raise
    except Exception as error:  # The library raises anything at all on damaged input.
        if isinstance(error, OSError) and error.errno:
            raise
        raise OcrmillError("unreadable", "The message is damaged. Save it again from Outlook.") from error


def _add(storage: Storage, folder: str, found: Extraction) -> None:
    message = Message(storage)
    bodies = _bodies(message)
    add_message(found, folder, message.subject, _fields(message), bodies)
    if not bodies and message.properties.binary_prop_value(ids.PID_RTF_COMPRESSED):
        cause = "The text is kept only in Outlook's rich text. Save the message as .eml or PDF."
        found.add_failure(f"{folder}body.rtf", OcrmillError("not_supported", cause))
    for own in sorted(storage.iter_attachment_storages(), key=lambda each: each.name):
        attachment = Attachment(own)
        short_names = map(attachment.properties.str_prop_value, (ids.PID_ATTACH_FILENAME, ids.PID_DISPLAY_NAME))
        name = folder + (attachment.file_name or next(filter(None, short_names), "attachment")).rstrip("\0")
        inner = next((each for each in own.storages if each.name == _ATTACHED_MESSAGE), None)
        if inner and any(stream.name == _PROPERTIES for stream in inner.streams):
            found.count(1, 0)
            if folder.count("/") + 1 < found.limits.depth:
                _add(_as_a_file(inner), f"{found.unique(name)}/", found)
            else:
                found.add_failure(name, too_deep(found.limits))
        elif (content := attachment.file_bytes) is not None:
            found.add_bytes(name, content)
        else:
            cause = "The message holds only a link to it, or an object. Save it from Outlook, and send that."
            found.add_failure(name, OcrmillError("unsupported_type", cause))


def _as_a_file(storage: Storage) -> Storage:
    """Lengthens an attached message's header by the 8 bytes that a file's has more."""
    streams = (
        replace(stream, bytes_=stream.bytes_[:24] + bytes(8) + stream.bytes_[24:])
        if stream.name == _PROPERTIES
        else stream
        for stream in storage.streams
    )
    return replace(storage, streams=tuple(streams))


def _fields(message: Message) -> dict[str, str]:
    properties = message.properties
    text = properties.str_prop_value
    date = message.sent_date or properties.date_prop_value(ids.PID_MESSAGE_DELIVERY_TIME)
    address = text(ids.PID_SENDER_SMTP_ADDRESS) or text(ids.PID_SENDER_EMAIL_ADDRESS)
    fields = {
        "From": _mailbox(text(ids.PID_SENDER_NAME) or text(ids.PID_SENT_REPRESENTING_NAME), address),
        "Date": format_datetime(date) if date else "",
    }
    for name, kind in _RECIPIENT_TYPES.items():
        own = [each for each in message.recipients if each.properties.int_prop_value(ids.PID_RECIPIENT_TYPE) == kind]
        fields[name] = ", ".join(_mailbox(each.name, each.email_address) for each in own)
    return fields


def _mailbox(name: str | None, address: str | None) -> str:
    """Leaves out an address within Exchange, which tells a reader nothing."""
    if not address or "@" not in address or address == name:
        return name or address or ""
    return f"{name or ''} <{address}>"


def _bodies(message: Message) -> list[tuple[str, bool]]:
    properties = message.properties
    if html := properties.binary_prop_value(ids.PID_HTML):
        return [(html.decode(properties.body_encoding, "replace"), True)]
    if message.html_body or message.body:
        return [(message.html_body or message.body or "", bool(message.html_body))]
    return []
