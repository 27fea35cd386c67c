"""Mail, as one message or a mailbox: its headers, its body as it is shown, and its attachments."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import EmailPolicy
from mimetypes import guess_extension
from typing import Any, cast

from branchwise.documents import readers
from branchwise.documents.passage import Passage
from branchwise.documents.readers.html import html_text, strikes_out
from branchwise.documents.readers.passages import as_title, passages, within
from branchwise.files import SourceFile, UnreadableError, Warn, decode, with_members
from branchwise.files.limits import LARGEST_UNPACKED, refuse_over

HEADERS = ("From", "To", "Cc", "Date", "Subject")
DEEPEST = 10  # messages attached to messages
LONGEST_HEADER = 4000  # The parser's time grows with the square of a header's length.

_SEPARATOR = re.compile(rb"(?m)^From .*\n(?=[\w-]+:)")
_ESCAPED_FROM = re.compile(rb"(?m)^>(?=>*From )")
_ENVELOPE_PARTS = ("pgp-signature", "pkcs7-signature", "pgp-encrypted", "delivery-status")


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    return _MailReader(source, warn).messages(data, "", depth=1)


class _Policy(EmailPolicy):
    """Cuts an overlong header short, and decodes one that was sent as raw bytes."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        value = value[:LONGEST_HEADER].rstrip()  # or "base64 " would be an unknown encoding
        if not value.isascii():
            value = decode(value.encode(errors="surrogateescape"))
        return super().header_fetch_parse(name, value)


class _MailReader:
    """Reads one file's messages. Their attachments share one limit on unpacked size."""

    def __init__(self, source: str, warn: Warn) -> None:
        self._source, self._warn = source, warn
        self._unpacked = 0

    def messages(self, data: bytes, prefix: str, depth: int) -> Iterator[Passage]:
        data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
        if b"\0" in data[:4] or b"\n" not in data:  # saved again as UTF-16, or with old Mac line endings
            data = decode(data).encode()
        raw = [data]
        if _SEPARATOR.match(data):
            raw = [_ESCAPED_FROM.sub(b"", each) for each in _SEPARATOR.split(data)[1:]]
        for number, each in enumerate(raw, 1):
            message = cast(EmailMessage, message_from_bytes(each, policy=_Policy()))
            yield from self._message(message, f"{prefix}message {number}", depth)

    def _message(self, message: EmailMessage, place: str, depth: int) -> Iterator[Passage]:
        if depth > DEEPEST:
            self._warn(f"{place} is nested deeper than the limit of {DEEPEST} messages")
            return
        headers = {name: value for name in HEADERS if (value := _header(message, name))}
        texts, attachments = ["\n".join(f"{name}: {value}" for name, value in headers.items())], []
        for part in _shown_parts(message):
            if part.get_content_type() in ("text/plain", "text/html") and not part.get_filename():
                texts.append(self._body(part, place))
            elif not part.get_content_subtype().endswith(_ENVELOPE_PARTS):
                attachments.append(part)
        title = ", ".join(headers[name] for name in ("Subject", "From", "Date") if name in headers)
        yield from passages("\n\n".join(filter(None, texts)), self._source, place, title)
        for number, part in enumerate(attachments, 1):
            if part.get_content_type() == "message/rfc822":
                yield from self._message(part.get_content(), f"{place}, attached message {number}", depth + 1)
            else:
                yield from self._attachment(part, number, place, depth)

    def _body(self, part: EmailMessage, place: str) -> str:
        try:
            text = _text(part)
        except UnreadableError as error:
            self._warn(f"a part of {place} was left out: {error}")
            return ""
        return html_text(text, self._warn)[0] if part.get_content_subtype() == "html" else text.strip("\n")

    def _attachment(self, part: EmailMessage, number: int, place: str, depth: int) -> Iterator[Passage]:
        def warn(note: str) -> None:
            self._warn(f"in {place}, {note[0].lower()}{note[1:].rstrip('.')}")

        name = as_title(part.get_filename() or f"{number}{guess_extension(part.get_content_type()) or ''}")
        attached = SourceFile(name, name, _in_declared_charset(part) or _bytes(part))
        for file in filter(readers.is_document, with_members([attached], warn)):
            try:
                data = file.read_bytes()
                self._unpacked += len(data)
                refuse_over(LARGEST_UNPACKED, self._unpacked, "the attachments are")
                if readers.reader_of(file, data) is read:
                    yield from self.messages(data, f"{place}, attachment {file.name}, ", depth + 1)
                else:
                    found = (replace(each, source=self._source) for each in readers.read(file, warn))
                    yield from within(f"{place}, attachment {file.name}", found)
            except UnreadableError as error:
                warn(f"the attachment {file.name} was left out: {error}")
        refuse_over(LARGEST_UNPACKED, self._unpacked, "unpacked, it is")


def _header(message: EmailMessage, name: str) -> str:
    try:
        return " ".join(str(message.get(name, "")).split())
    except Exception:  # The parser trips over some broken addresses, in several ways.
        return next(str(value) for key, value in message.raw_items() if key.lower() == name.lower())


def _shown_parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """The parts with content, and of alternatives only one."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children: list[EmailMessage] = list(part.iter_parts())  # type: ignore[arg-type]
    if part.get_content_subtype() != "alternative":
        for child in children:
            yield from _shown_parts(child)
        return
    leaves = [leaf for child in children for leaf in _shown_parts(child)]
    plain, html = (
        [leaf for leaf in leaves if leaf.get_content_type() == kind and not leaf.get_filename()]
        for kind in ("text/plain", "text/html")
    )
    # Plain text reads better, but may be a stub, and cannot show what was struck out.
    plain_words = sum(len(_bytes(leaf).split()) for leaf in plain)
    shown = " ".join(html_text(_bytes(leaf).decode("latin-1"), lambda _: None)[0] for leaf in html)
    is_struck = any(strikes_out(_bytes(leaf).decode("latin-1")) for leaf in html)
    unused = set(plain if is_struck or len(shown.split()) > 2 * plain_words else html)
    yield from (leaf for leaf in leaves if leaf not in unused)


def _bytes(part: EmailMessage) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _in_declared_charset(part: EmailMessage) -> bytes | None:
    """A text part as UTF-8, if it declares a character set and keeps to it."""
    if part.get_content_maintype() == "text" and (charset := part.get_content_charset()):
        with suppress(LookupError, ValueError):
            # Mail programs read Latin-1 as Windows does, with its curly quotes and euro sign.
            return _bytes(part).decode("cp1252" if charset == "iso-8859-1" else charset).encode()
    return None


def _text(part: EmailMessage) -> str:
    return decode(_in_declared_charset(part) or _bytes(part))
