"""Finding a reader's quote among the person's own words."""

import re
from dataclasses import replace

from abhimem.core.database import Database
from abhimem.core.records import Statement
from abhimem.learn import prose, statements, unread
from abhimem.text import words

_FEWEST_WORDS, _MOST_CHARS = 2, 1000


def backed(db: Database, said: Statement, quote: str) -> Statement | None:
    """The statement, dated and placed by the prompt that holds the quote. None if none does.

    Case, spacing and punctuation may differ. What is stored is the prompt's own spelling.
    """
    quote = quote[:_MOST_CHARS].rsplit(" ", 1)[0] if len(quote) > _MOST_CHARS else quote.strip()
    if len(words.words(quote)) < _FEWEST_WORDS:
        return None
    loosely = re.compile(r"\W*".join(map(re.escape, re.findall(r"\w+", quote))), re.IGNORECASE)
    for message in unread.holding(db, said.said_in, quote):
        if loosely.search(prose.own_words(message.text)) and (at := loosely.search(message.text)):
            return replace(
                said,
                quote=quote if quote in message.text else at[0],
                message=message.key,
                session=message.session,
                said_at=message.said_at,
                expires_at=statements.expiry(said.text, said.category, message.said_at),
            )
    return None
