"""A change "from X to Y" in the languages whose grammar claims.py doesn't know."""

import re
import unicodedata
from typing import NamedTuple

from abhimem.reconcile.claims import parse
from abhimem.text import words

_MAX_CHARS = 200  # the patterns backtrack
_OLD, _NEW = r"(?P<old>[\w.+#/-]+?(?: [\d.]+)?)", r"(?P<new>[\w.+#/-]+?(?: [\d.]+)?)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?P<about>.*?)[从從由] ?{_OLD} ?(?:[切更]?[换換]|改|[迁遷]移|升[级級]|[转轉]|搬)"
        rf"[成为為到至用]了? ?{_NEW} ?了?",
        rf"(?P<about>.*[はを、]|) ?{_OLD} ?から ?{_NEW} ?[にへ]"
        r"(?:移行|変更|移|切り替え|乗り換え|変え|変わ|な)(?:し?まし|りまし|し|っ)?た",
        rf"(?P<about>.* |){_OLD} ?에서 {_NEW} ?으?로 "
        r"(?:바꿨|바꾸었|바뀌었|옮겼|(?:변경|이전|전환|교체|마이그레이션)(?:했|됐|되었|하였))\w+",
        rf"(?P<about>.*?)\b(?:migr|cambi|mud|pass?|troc|bascul)(?:amos|[aá]mos|ó|ou|ad[oa]|at[oaie]|ée?s?)"
        rf" (?P<more>.*?)\bd[ea] {_OLD} (?:a|à|para|vers) {_NEW}",
        rf"(?P<about>.*?)\b(?:von|van) {_OLD} (?:auf|zu|nach|naar) {_NEW}"
        r" (?:umgestiegen|umgestellt|gewechselt|migriert|umgezogen|overgestapt|gemigreerd)",
        rf"(?P<about>.*?)\b(?:переш|перев|переех|перенес|мигрир|смени)\w*л[аио]?"
        rf" (?P<more>.*?)\bсо? {_OLD} на {_NEW}",
    )
]
# What may stand beside the name of the thing that changed. Anything else, such as a "not" or a
# "perhaps", counts as part of that name, and so matches no earlier fact.
_UNSPACED_FILLER = re.compile(
    r"我们|我們|已经|已經|现在|現在|[我已的把将、,]|私たち|[はをの]"
    r"|우리|저희|[은는을를이가의](?= |$)"
)
_FILLER = frozenset(
    "wir sind haben ist wurde die der das den unsere unser we zijn hebben het de hemos ya se ha el "
    "la los las nuestra nuestro o a os as nós nos ja foi nous on avons sommes est le les notre "
    "abbiamo siamo il e мы уже".split()
)


class Switch(NamedTuple):
    about: frozenset[str]  # the words for what has changed, if it is named
    old: frozenset[str]
    new: frozenset[str]

    def leaves(self, earlier: str) -> bool:
        """Whether the earlier fact has what was given up, and not yet what took its place."""
        claim = parse(earlier)
        return self.old <= claim.affirmed and not self.new <= claim.content

    def is_about(self, earlier: str) -> bool:
        return self.about <= set(words.words(earlier))


def switch_in(text: str) -> Switch | None:
    """
    >>> switch_in("Wir sind von npm auf pnpm umgestiegen.").old
    frozenset({'npm'})
    """
    text = unicodedata.normalize("NFKC", text).strip().rstrip(".。!")
    if len(text) > _MAX_CHARS:
        return None
    for found in filter(None, (form.fullmatch(text) for form in _FORMS)):
        about = _UNSPACED_FILLER.sub(" ", f"{found['about']} {found.groupdict().get('more', '')}")
        old, new = parse(found["old"]).content, parse(found["new"]).content
        if old and new:
            return Switch(frozenset(words.words(about)) - _FILLER, old, new)
    return None
