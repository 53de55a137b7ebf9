"""Corrections to the classifier's score, for wordings that it is known to misjudge."""

from abhimem.text.cues import cue

# All in log-odds.
_FRAGMENT_PENALTY = 0.8
_REMEMBER_BONUS = 1.0
_PLAIN_RULE_FLOOR = 1.0
_LIKELY_FLOOR = -0.8  # suggested, and live if the model agrees

_LONGEST_PLAIN_RULE = 160  # in characters
# A question in form only: "why do you keep adding emojis?"
COMPLAINT = cue(r"""\b(?:
    you\ (?:keep|always|insist|constantly) | you\ (?:please\ )?(?:stop|quit)\ \w+ing
    | how\ many\ times | how\ often | again\ and
)\b""")
_FEW_WORDS = cue(r"[!-~]+ (?:\ [!-~]+){0,4}")
_HAS_SUBJECT = cue(r"""
    ^(?:we|i|im|our|my|call\ me)\b
    | \w\ (?:is|are|has|go|goes|uses|owns|runs|leads|lives)[ ]
""")
# Real prompts seldom say outright that something lasts, so these are hard to learn from them.
_ASKS_TO_REMEMBER = cue(r"""
    ^(?:\w+\W+)? (?:remember|don'?t\ forget) (?:\ that|(?:\ this)?[:,]|\ (?:i|we|my|our|to)\b)
    | \b(?:from\ now\ on|going\ forward|for\ future\ reference|for\ the\ record)\b
""")
_PLAIN_RULE = cue(r"""
    (?:we\ |i\ )?(?:always|never)\ (?!mind|the\ |seen\ |saw\ |got\ |thought\ |\w+ed\ )\w+\ \S
    | (?:from\ now\ on|going\ forward|in\ this\ (?:repo|project|codebase))\b
    | (?:we\ )?use\ .*\ in\ this\ (?:repo|project|codebase)\b
    | remember\ to\ (?:use|always|never)\b
""")
# "Always", "never", "remember" and "from now on", where the classifier has few examples.
_RULE_IN_ANOTHER_LANGUAGE = cue(r"""
    \b(?:
        siempre | nunca | recuerda | sempre | lembre  # Spanish, Portuguese
        | ricorda | non\ \w+\ mai  # Italian
        | immer | nie(?:mals)? | ab\ jetzt  # German
        | toujours | jamais | désormais  # French
        | altijd | nooit | onthoud | alltid | aldrig  # Dutch, Swedish
        | zawsze | nigdy | pamiętaj | vždy | nikdy  # Polish, Czech
        | her\ zaman | asla | daima  # Turkish
        | selalu | jangan\ pernah | luôn | không\ bao\ giờ  # Indonesian, Vietnamese
        | всегда | никогда | запомни | завжди | ніколи  # Russian, Ukrainian
        | πάντα | ποτέ  # Greek
        | תמיד | לעולם  # Hebrew
        | همیشه | هرگز  # Persian
    )\b
    # In these scripts, a word boundary can't be relied on.
    | دائم | أبد  # Arabic
    | हमेशा | कभी  # Hindi
    | เสมอ | ห้าม  # Thai
    | 记住 | 記住 | 始终 | 一律 | 永远 | 以后 | 必须  # Chinese
    | 常に | 必ず | 絶対に | 今後  # Japanese
    | 항상 | 절대 | 반드시 | 앞으로  # Korean
""")
_DESCRIBES_OURS = cue(
    r"(?:our|my)\ (?:\S+\ ){1,4} (?:is|are|uses|runs|expires)\ (?:\S+\ ){0,4} \S+"
)


def adjusted(log_odds: float, sentence: str, text: str) -> float:
    """The log-odds that `text`, which was taken from `sentence`, lasts."""
    # A few words with no subject, or a clause out of a question, are seldom a fact.
    was_asked = sentence.endswith("?") and not COMPLAINT.search(sentence)
    if was_asked or (_FEW_WORDS.fullmatch(text) and not _HAS_SUBJECT.search(text)):
        log_odds -= _FRAGMENT_PENALTY
    if _ASKS_TO_REMEMBER.search(sentence):
        log_odds += _REMEMBER_BONUS
    if len(text) <= _LONGEST_PLAIN_RULE and any(map(_PLAIN_RULE.match, (sentence, text))):
        log_odds = max(log_odds, _PLAIN_RULE_FLOOR)
    if _RULE_IN_ANOTHER_LANGUAGE.search(sentence) or _DESCRIBES_OURS.fullmatch(text):
        log_odds = max(log_odds, _LIKELY_FLOOR)
    return log_odds
