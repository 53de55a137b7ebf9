"""Plain take-backs in some languages that the model can't read. Cues and shared words decide."""

import re

from abhimem.reconcile.take_backs import topics
from abhimem.text import words

_LEAST_SHARE = 0.5  # of the words that name what is over, how many the fact must have


def _phrases(text: str) -> re.Pattern[str]:
    """Whole words, where the script has spaces. A line break stands for nothing."""
    one_line = re.sub(r"\n *", "", text)
    return re.compile(rf"(?:\b|(?![a-zа-я]))(?:{one_line})(?:\b|(?<![a-zа-я]))", re.IGNORECASE)


_RETRACTED = _phrases("""
    olv[ií]da(?:te de)? (?:lo que (?:te )?dije|lo de|la regla)|cambi[eé] de (?:opini[oó]n|idea)
    |ya no (?:es (?:cierto|verdad|as[ií]|v[aá]lid[oa])|aplica|vale)
    |oublie (?:ce que|la r[eè]gle)|chang[eé] d.avis|n.est plus (?:vrai|le cas|valable)
    |vergiss,? (?:was ich|die regel|das mit)|(?:stimmt|gilt) nicht mehr|meinung ge[aä]ndert
    |esque[cç][ea] (?:o que|a regra)|n[aã]o (?:[eé] mais verdade|vale mais)|mudei de ideia
    |забудь|(?:больше|уже) не (?:актуальн[оа]?|действует|так)|передумала?
    |忘[掉了记]我?[之以刚]?[前才]?说过?的?|不再适用|不算数|作废|忘れて|撤回
""")
_GONE = _phrases("""
    ya no usamos|dejamos de usar|se fue de la empresa|dej[oó] (?:la empresa|el equipo)
    |se cancel[oó]|cancelaron|cancelad[oa]
    |n.utilis(?:ons|e) plus|a quitt[eé] l.(?:[eé]quipe|entreprise)|annul[eé]e?
    |(?<=wir )(?:be|ver)?(?:nutzen|wenden)(?=.* nicht mehr)|hat gek[uü]ndigt|abgesagt|f[aä]llt aus
    |hat (?:die firma|das team|uns) verlassen
    |больше не используем|уволил(?:ся|ась)|отмен(?:или|ен[аоы]?)
    |不再使?用|离职|取消了|退職し|中止にな|キャンセルにな
""")
_DONE = _phrases("""
    ya est[aá] (?:hech|list)[oa]|ya termin[eé]|erledigt|ist fertig|c.est fait
    |est (?:fait|termin[eé])e?|сделано|[做弄写]完了|完成了|搞定了|(?:完了し|終わり)ました
""")
_REPLACED = _phrases("(?<=从)(?P<old>.{1,40}?)(?:换|改|迁移|切换)[成到为](?P<new>.{1,40})了")
# A question, a condition, a denial, or only for now.
_UNREAL = _phrases("""
    [?？¿]|si|cuando|quiz[aá]s|no se|por ahora|esta vez|quand|pas|pour l.instant|cette fois
    |wenn|falls|ob|vielleicht|nicht(?! mehr)|vorerst|diesmal|если|когда|не отмен\\w+
    |如果|要是|可能|打算|是否|吗|没|不要|别|暂时|这次|もし|たら|かも|今回
""")
_GRAMMAR = _phrases("""
    el|la|los|las|lo|de|del|que|en|un|una|y|por|para|con|sobre|eso|esto|se|es|le|les|du|des|ce|ça
    |j.ai|dit|sur|je|on|nous|et|pour|au|est|[eé]t[eé]|der|die|das|den|dem|ein|eine|ich|wir|habe
    |gesagt|[uü]ber|zu|mit|ist|sind|wurde|und|f[uü]r|nicht|mehr|o|os|da|eu|disse|falei|isso|foi
    |что|я|мы|про|об?|на|в|это|говорил|сказал
    |我们|已经|之前|关于|那个|这个|规则|使用|[的了是我把在就都也那这用\u3040-\u309f]
""")


def takes_back(sentence: str) -> bool:
    return bool(_cue(sentence)) and not _UNREAL.search(sentence)


def is_retraction(sentence: str) -> bool:
    return bool(_RETRACTED.search(sentence))


def new_state(sentence: str) -> str:
    return sentence if _REPLACED.search(sentence) else ""


def ends(sentence: str, fact: str, heard: str, *, is_task: bool) -> bool:
    """`heard` is what the assistant has just said."""
    cue = _cue(sentence)
    if not cue or (cue.re is _DONE and not is_task) or _cue(fact):
        return False
    known = words.stems(_GRAMMAR.sub(" ", fact))
    if cue.re is _REPLACED:
        return _share(cue["old"], known) == 1 and _share(cue["new"], known) < 1
    clause = next(filter(cue.re.search, re.split("[,;，；]", sentence)), sentence)
    topic = cue.re.sub(" ", clause)
    if words.stems(_GRAMMAR.sub(" ", topic)):
        return _share(topic, known) >= _LEAST_SHARE
    return cue.re is _RETRACTED and topics.nearness(fact, heard) >= _LEAST_SHARE


def _cue(sentence: str) -> re.Match[str] | None:
    found = (cue.search(sentence) for cue in (_RETRACTED, _REPLACED, _GONE, _DONE))
    return next(filter(None, found), None)


def _share(topic: str, known: set[str]) -> float:
    stems = words.stems(_GRAMMAR.sub(" ", topic))
    return len(stems & known) / (len(stems) or 1)
