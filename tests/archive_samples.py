"""Mail, archives and scans."""

import io
import textwrap
import zipfile
from email.message import EmailMessage

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from polyvec.vision.overlays import font

LETTER = (
    "Dear Mrs Whitlock, the surveyor has now inspected the roof of the old mill and found that the beams on "
    "the north side are rotten. We therefore ask you to approve the repair before the first of November, "
    "so that the carpenters can begin while the weather is dry. The estimate is enclosed with this letter."
)
BRIEF = (
    "Sehr geehrte Frau Müller, hiermit bestätigen wir die Kündigung Ihrer Wohnung in der Goethestraße. "
    "Bitte übergeben Sie die Schlüssel spätestens am letzten Werktag des Monats. Die Kaution überweisen "
    "wir Ihnen nach der Prüfung aller Räume zurück. Mit freundlichen Grüßen, die Hausverwaltung"
)


def mail(subject, body, attached=(), charset="utf-8", cte=None, **headers):
    message = EmailMessage()
    usual = {
        "From": "Ann Lee <ann@example.com>",
        "To": "bo@example.org",
        "Date": "Tue, 03 Mar 2020 23:30:00 -0800",
    }
    for name, value in (usual | headers | {"Subject": subject}).items():
        message[name] = value
    message.set_content(body, charset=charset, cte=cte)
    for name, data in dict(attached).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message


def mbox(*messages):
    return b"".join(
        b"From ann@example.com Tue Mar  3 23:30:00 2020\n"
        + bytes(own).replace(b"\nFrom ", b"\n>From ")
        + b"\n"
        for own in messages
    )


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def page(text, size=(1240, 1000), letters=26):
    """At about 150 dots an inch."""
    picture = Image.new("L", size, 255)
    lines = textwrap.wrap(text, int((size[0] - 200) / (0.53 * letters)), break_on_hyphens=False)
    ImageDraw.Draw(picture).multiline_text(
        (100, 120), "\n".join(lines), 0, font(letters), spacing=letters * 0.55
    )
    return picture


def photographed(picture, angle, random):
    """Askew on a dark table, unevenly lit, soft and noisy."""
    framed = Image.new("L", (picture.width + 200, picture.height + 200), 60)
    framed.paste(picture, (100, 100))
    pixels = np.asarray(
        framed.rotate(angle, Image.Resampling.BICUBIC, fillcolor=60).filter(ImageFilter.GaussianBlur(0.7))
    )
    lit = (0.15 * 255 + 0.85 * pixels) * np.linspace(0.55, 0.95, pixels.shape[1]) + random.normal(
        0, 4, pixels.shape
    )
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8)).convert("RGB")


def as_bytes(picture, form, **options):
    picture.save(content := io.BytesIO(), form, **options)
    return content.getvalue()
