"""Messages: their fields, their own and their quoted words, and their attachments."""

import codecs
import email
import io
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, getaddresses, parsedate_to_datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

from polyvec.read.archives import Entry
from polyvec.read.documents import html_text, text_items
from polyvec.read.formats import MBOX_START, format_of
from polyvec.read.item import Item
from polyvec.read.text import check_size, encoding_of, open_bytes, well_formed

ADDRESSED = ("from", "to", "cc", "bcc")
# Mail programs name the smaller character set, and write in the larger.
SUPERSETS = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
SIGNATURES = re.compile(r"application/(x-)?(pkcs7|pgp)-signature")
ENCODED = r"=\?[^?]+\?[bqBQ]\?[^?]*\?="
PREFIXES = re.compile(r"^(\s*(re|aw|sv|r|antw|fwd?|wg|tr|rv)\s*(\[\d+\])?\s*:)+\s*", re.IGNORECASE)
FORWARDED = re.compile(r"\s*(fwd?|wg|tr|rv)\s*:", re.IGNORECASE)
# Lines behind a ">", under one such as "On 3 May, Ann wrote:". Or Outlook's header, and all after it.
QUOTED = re.compile(
    r"(?m)^(?:(?=.*:[ \t]*$)[^\d@\n]*[\d@].*\n\s*)?(?:>.*(?:\n|\Z)\n*)+"
    r"|^(?:[ \t]*-{3,} ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine)"
    r"|(?:From|Von|De) ?: .*\n+(?:Sent|Date|Gesendet|Envoyé|Enviado el) ?: )(?s:.*)"
)
MAY_QUOTE = re.compile(r"\n(?:>|[ \t]*---|From|Von|De ?:)")


@dataclass
class Mail:
    fields: dict[str, Any]
    date: str | None
    text: str = ""  # the subject, an empty line and the body
    attachments: list[Entry] = field(default_factory=list)

    def items(self) -> Iterator[Item]:
        """They tile the text. What a message forwards is its own."""
        subject = self.fields.get("subject", "")
        may_quote = not FORWARDED.match(subject) and MAY_QUOTE.search(self.text)
        quotes = [found.span() for found in QUOTED.finditer(self.text, len(subject))] if may_quote else []
        edges = [0, *(edge for span in quotes for edge in span), len(self.text)]
        for place, (start, end) in enumerate(pairwise(edges)):
            for own in text_items(self.text[start:end]):
                own.start_char, own.is_quoted = start + (own.start_char or 0), place % 2 == 1
                own.fields, own.date = self.fields, self.date
                yield own


def messages_in(path: Path) -> Iterator[bytes]:
    """Those of an mbox file, one at a time."""
    lines, size = list[bytes](), 0
    with open_bytes(path) as content:
        file = io.TextIOWrapper(content, "latin-1", newline="")  # lines may end in CR alone
        for line in iter(lambda: file.readline(2**20).encode("latin-1"), b""):
            if line.startswith(b"From ") and MBOX_START.match(line):
                if lines:
                    yield b"".join(lines)
                lines, size = [], 0
            else:
                lines.append(
                    line[1:] if line.startswith(b">") and line.lstrip(b">").startswith(b"From ") else line
                )
                check_size(path, size := size + len(line))
    if lines:
        yield b"".join(lines)


def read_mail(path: Path) -> Mail:
    check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        message = email.message_from_bytes(file.read().removeprefix(codecs.BOM_UTF8).lstrip())
    charset, headers = message.get_content_charset(), dict[str, list[str]]()
    for name, value in message.raw_items():
        if (name := name.lower()) in (*ADDRESSED, "subject", "date"):
            headers.setdefault(name, []).append(unfolded(value, charset))
    fields: dict[str, Any] = {name: addresses(headers[name]) for name in ADDRESSED if name in headers}
    fields |= {"from": ", ".join(fields["from"])} if "from" in fields else {}
    fields["subject"] = subject = " ".join(decoded_words(" ".join(headers.get("subject", ()))).split())
    mail = Mail({name: own for name, own in fields.items() if own}, None)
    with suppress(KeyError, ValueError, OverflowError):
        mail.date = parsedate_to_datetime(headers["date"][0]).isoformat()
    body = "\n\n".join(filter(None, texts_of(message, mail.attachments))).replace("\r\n", "\n")
    mail.text = f"{subject}\n\n{body}" if subject or body.strip() else fields.get("from", "")
    return mail


def texts_of(part: Any, attachments: list[Entry]) -> Iterator[str]:
    """The body's parts. The others are added to `attachments`."""
    kind, name = part.get_content_type(), name_of(part)
    if kind == "message/rfc822" and part.is_multipart():
        source = part.get_payload(0).as_bytes(policy=part.policy.clone(max_line_length=0))
        # The standard forbids encoding a whole message, so the parser has not undone it.
        (whole := Message())["content-transfer-encoding"] = part.get("content-transfer-encoding", "8bit")
        whole.set_payload(source)
        source = cast(bytes, whole.get_payload(decode=True))
        attachments.append(Entry.of(f"{(name or 'message').removesuffix('.eml')}.eml", source))
    elif kind == "multipart/alternative" and part.is_multipart():
        # The plain form is the cleanest, unless it only says that there is another.
        forms = ["\n\n".join(texts_of(own, attachments)) for own in part.get_payload()]
        sizes = [sum(map(len, own.split())) for own in forms]
        yield next((own for own, size in zip(forms, sizes, strict=True) if 1.5 * size >= max(sizes)), "")
    elif part.is_multipart():
        for own in part.get_payload():
            yield from texts_of(own, attachments)
    elif not name and kind.startswith(("text/", "multipart/")) and kind != "text/calendar":
        text = as_string(part.get_payload(decode=True) or b"", part.get_content_charset())
        yield html_text(text, marks_quotes=True) if kind == "text/html" else text
    elif not SIGNATURES.fullmatch(kind) and (data := part.get_payload(decode=True)):
        name, is_text = name or "attachment", kind.startswith("text/")
        if "." not in name or (is_text and not format_of(name)):
            name += mimetypes.guess_extension(kind) or ".txt" * is_text
        if is_text and (charset := part.get_content_charset()):
            data = as_string(data, charset).encode()
        is_inline = "content-id" in part and part.get_content_disposition() != "attachment"
        attachments.append(Entry.of(name, data, is_inline))


def name_of(part: Message) -> str:
    for header, parameter in (("content-disposition", "filename"), ("content-type", "name")):
        raw = next((value for name, value in part.raw_items() if name.lower() == header), "")
        if "name" in raw.lower():
            (own := Message())[header] = unfolded(raw, None)
            if found := own.get_param(parameter, header=header):
                return " ".join(decoded_words(collapse_rfc2231_value(found)).split())
    return ""


def as_string(data: bytes, charset: str | None) -> str:
    """In the character set that the message names, where that is one and can be right."""
    with suppress(UnicodeDecodeError):
        if not data.isascii() or not (charset or b"\x1b" in data):  # nothing else looks like UTF-8 by chance
            return data.decode()
    with suppress(LookupError, ValueError):
        name = codecs.lookup(charset or "").name
        errors = "replace" if name == "utf-8" and is_mostly_utf8(data) else "strict"
        return well_formed(data.decode(SUPERSETS.get(name, name), errors))
    return data.decode(encoding_of(Path("message"), data), "replace")


def is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="replace")
    return 2 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore"))


def unfolded(value: str, charset: str | None) -> str:
    value = value.replace("\r", "").replace("\n", "")
    return value if value.isascii() else as_string(value.encode("ascii", "surrogateescape"), charset)


def decoded_words(value: str) -> str:
    def decoded(run: re.Match[str]) -> str:
        with suppress(HeaderParseError):
            return "".join(
                own if isinstance(own, str) else as_string(own, name) for own, name in decode_header(run[0])
            )
        return run[0]

    return re.sub(rf"{ENCODED}(?:\s*{ENCODED})*", decoded, value) if "=?" in value else value


def addresses(values: list[str]) -> list[str]:
    """Each as "Name <address>". A header that is no list of addresses stays as it is."""
    found = [(decoded_words(name), address) for name, address in getaddresses(values) if name or address]
    if not all("@" in address for _, address in found) or not found:
        return [own for value in values for one in value.split(";") if (own := decoded_words(one).strip())]
    return [f"{name} <{address}>" if name else address for name, address in found]


def thread_of(subject: str) -> str:
    return PREFIXES.sub("", subject).casefold()
