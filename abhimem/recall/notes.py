"""Finding notes of auto memory, by keywords. They are few, and are read afresh each time."""

from collections.abc import Sequence

from abhimem.recall.query import Query, idf
from abhimem.text import words

_MOST = 3


def best(texts: Sequence[str], question: str) -> list[int]:
    """The places of those that hold a third of the question's words, or more. Best first."""
    query = Query.parse(question, None)
    terms = [term for term in query.subject if " " not in term]
    wanted = [{*map(words.stem, [term, *query.other_words(term)])} for term in terms]
    stems = [words.stems(text) for text in texts]
    holders = [[n for n, held in enumerate(stems) if held & one] for one in wanted]
    weights = {
        place: [idf(len(holding), len(texts)) for holding in holders if place in holding]
        for place in set().union(*holders)
    }
    enough = [place for place, found in weights.items() if 3 * len(found) >= len(terms)]
    return sorted(enough, key=lambda place: (-sum(weights[place]), place))[:_MOST]
