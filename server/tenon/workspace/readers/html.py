"""HTML as Markdown, with its links and code."""

from urllib.parse import urljoin

_UNREAD = ("script", "style", "noscript", "template", "svg", "nav")


def as_markdown(html: str | bytes, url: str = "", charset: str | None = None) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser", from_encoding=charset)
    for element in [*page(_UNREAD), *page.select('img[src^="data:"]')]:
        element.extract()
    for link in page.select("a[href]"):
        target = str(link["href"])
        if target.startswith("#"):
            link.unwrap()
        elif "[" not in target:  # `urljoin` takes that for a broken address.
            link["href"] = urljoin(url, target)
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False, table_infer_header=True
    )
    return str(converter.convert_soup(page)).strip()
