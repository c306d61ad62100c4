"""What a reader sees of a text that may be HTML, and where its links lead."""

from __future__ import annotations

import re

# Patterns, not `html.parser`: its results differ between Pythons, which would change a model's
# tokens, and unclosed tags cost it quadratic time. Each pattern passes over a text once.
_BREAKS = (
    "address|article|aside|blockquote|body|br|button|caption|center|dd|div|dl|dt|figure|footer|form"
    "|h[1-6]|head|header|hr|html|img|li|main|nav|ol|option|p|pre|section|table|td|th|title|tr|ul"
)
_INLINE = (
    "a|abbr|b|big|code|del|em|font|i|ins|mark|s|script|small|span|strike|strong|style|su[bp]|u"
)
_SHOWS_HTML = rf"(?i)</(?:{_BREAKS}|{_INLINE})>|<(?:w?br|hr) ?/?>|<(?:img src|a href)=|<!--"
_UNSEEN = r"(?is)<!--.*?(?:-->|\Z)|<(script|style)\b[^<>]*+>.*?(?:</\1\s*>|\Z)"
_TAG = r"(?i)<(?:/?[a-z][a-z0-9:-]*+(?=[\s/>])|[!?])[^<>]*+>"
_LINK = r"""(?i)\bhref\s*+=\s*+["']?(https?://[^\s"'<>]++)"""
_HOST = r"(?i)(?:https?://(?:[^\s/@]{1,256}+@)?|\b(?=www\.))((?:[\w-]{1,63}+\.){1,9}[\w-]{1,63})"


def is_html(text: str) -> bool:
    """`a < b`, `List<String>` and `<name@example.org>` are not."""
    return "<" in text and re.search(_SHOWS_HTML, text) is not None


def rendered(html: str) -> tuple[str, list[str]]:
    """The text that a browser shows, and the addresses of its links."""
    html = re.sub(_UNSEEN, "", html)
    text = re.sub(_TAG, "", re.sub(rf"(?i)</?(?:{_BREAKS})(?=[\s/>])[^<>]*+>", "\n", html))
    return _unescaped(text), list(map(_unescaped, re.findall(_LINK, html)))


def hosts_in(text: str) -> list[str]:
    return [host.lower() for host in re.findall(_HOST, text)]


def _unescaped(text: str) -> str:
    from html import unescape

    return re.sub(r"&#?\w{1,32};?", lambda entity: unescape(entity[0]), text)
