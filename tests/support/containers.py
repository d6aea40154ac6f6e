"""Makes zips, messages, portfolios and spreadsheets."""

import io
import struct
import zipfile
from email.message import EmailMessage

import openpyxl
import pikepdf

from tests.support.documents import encoded, page_image, pdf_bytes, text_pdf

_END, _FREE, _SECTOR, _MINI_SECTOR = 0xFFFFFFFE, 0xFFFFFFFF, 512, 64


def zip_of(members, compression=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", compression) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return out.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def scan(text):
    return encoded(page_image(text))


def pdf(*texts, password=None):
    encryption = {"encryption": pikepdf.Encryption(user=password, owner="owner")} if password else {}
    return pdf_bytes(text_pdf(texts), **encryption)


def eml(body="Please find them attached.", attachments=(), subject="The papers", subtype="plain", **body_options):
    message = EmailMessage()
    message["Subject"], message["From"], message["Date"] = (
        subject,
        "post@example.org",
        "Mon, 04 Mar 2024 09:30:00 +0100",
    )
    message.set_content(body, subtype, **body_options)
    for name, content in dict(attachments).items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


def portfolio(members, cover="Open this portfolio in another viewer"):
    document = text_pdf([cover])
    for name, content in members.items():
        document.attachments[name] = pikepdf.AttachedFileSpec(document, content, filename=name)
    document.Root.Collection = pikepdf.Dictionary(View=pikepdf.Name.D)
    return pdf_bytes(document)


def xlsx(sheets, change=lambda book: None):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(out)
    return out.getvalue()


def outlook_message(subject, body, attachments=(), is_attached=False):
    """Gives the storage of a .msg file, as [MS-OXMSG] has it. An attachment is bytes, or another such storage."""
    storage = _properties({0x0037: subject, 0x1000: body, 0x0C1A: "Accounts", 0x5D01: "post@example.org"}, 32)
    if is_attached:
        storage["__properties_version1.0"] = storage["__properties_version1.0"][8:]
    for index, (name, content) in enumerate(dict(attachments).items()):
        own = _properties({0x3707: name} | ({0x3701: content} if isinstance(content, bytes) else {}), 8)
        storage[f"__attach_version1.0_#{index:08X}"] = own | (
            {} if isinstance(content, bytes) else {"__substg1.0_3701000D": content}
        )
    return storage


def _properties(values, header_bytes):
    storage, table = {}, bytes(header_bytes)
    for number, value in values.items():
        kind, content = (0x0102, value) if isinstance(value, bytes) else (0x001F, value.encode("utf-16-le"))
        storage[f"__substg1.0_{number:04X}{kind:04X}"] = content
        table += struct.pack("<HHIQ", kind, number, 0, len(content))
    return storage | {"__properties_version1.0": table}


def compound_file(storage):
    """Writes nested dictionaries of bytes as an OLE file of up to 60 kB."""
    large, small, entries = _Sectors(_SECTOR), _Sectors(_MINI_SECTOR), [["Root Entry", 5, _FREE, _FREE, 0, 0]]

    def add(children):
        following = _FREE
        for name, content in children.items():
            if isinstance(content, dict):
                entries.append([name, 1, following, add(content), 0, 0])
            else:
                entries.append(
                    [name, 2, following, _FREE, (small if len(content) < 4096 else large).add(content), len(content)]
                )
            following = len(entries) - 1
        return following

    entries[0][3:] = add(storage), large.add(small.content), len(small.content)
    directory = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, _FREE, right, child, start, size
        )
        for name, kind, right, child, start, size in entries
    )
    small_table = small.table()
    directory_at, small_table_at = large.add(directory), large.add(small_table)
    table_at = len(large.chain)
    large.chain.append(0xFFFFFFFD)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16) + struct.pack("<5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack(
        "<10I", 0, 1, directory_at, 0, 4096, small_table_at, len(small_table) // _SECTOR, _END, 0, table_at
    )
    return header.ljust(_SECTOR, b"\xff") + large.content + large.table()


class _Sectors:
    def __init__(self, size):
        self.size, self.content, self.chain = size, b"", []

    def add(self, content):
        first, count = len(self.chain), max(1, -(-len(content) // self.size))
        self.chain += [*range(first + 1, first + count), _END]
        self.content += content.ljust(count * self.size, b"\0")
        return first

    def table(self):
        content = struct.pack(f"<{len(self.chain)}I", *self.chain)
        return content + b"\xff" * (-len(content) % _SECTOR)
