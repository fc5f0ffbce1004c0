"""Made-up mail and archives for tests."""

import io
import zipfile
from email.message import EmailMessage

BAD = "https://paypa1-secure.xyz/login.php"
GOOD = "https://www.bbc.co.uk/news"


def message(text="Hello", html=None, subject="Your account", attach=None):
    """`attach` maps names to bytes, or to messages."""
    mail = EmailMessage()
    mail["From"] = "Zoë <it@northwind.com>"
    mail["Subject"] = subject
    mail.set_content(text, cte="quoted-printable")
    if html:
        mail.add_alternative(html, subtype="html", cte="base64")
    for name, content in (attach or {}).items():
        kind = {} if isinstance(content, EmailMessage) else {"maintype": "application", "subtype": "octet-stream"}
        mail.add_attachment(content, filename=name, **kind)
    return mail


def mailbox(*messages):
    return b"".join(b"From it@northwind.com Mon Jan  4 09:00:00 2027\n" + bytes(mail) + b"\n" for mail in messages)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()
