"""Tables and plots as HTML that needs no script, and nothing from elsewhere."""

from .markup import STYLE, Html, bullets, curve, page, paragraph, section, shares_against, table

__all__ = [
    "STYLE",
    "Html",
    "bullets",
    "curve",
    "page",
    "paragraph",
    "section",
    "shares_against",
    "table",
]
