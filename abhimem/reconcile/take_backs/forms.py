"""The ways of saying that something is over: named forms, in the order in which they are tried.

A form is one or two cues, anywhere in a clause that is in lower case and has no apostrophes. What
remains of the clause is its topic. Its kind says which facts it can end: see aim.py. Name it to
fit "Replaced by the rule: …". A test checks that its example is read by it.
"""

import re
from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    RETRACTED = auto()  # it speaks of the note or rule itself, so it can end any
    ALLOWED = auto()  # ends a ban
    GIVEN_UP = auto()  # a decision, which ends what affirms the thing
    CEASED = auto()  # a report, which may be of a fault or a breach, and so ends no rule
    DONE = auto()  # ends a task or a plan
    LEFT = auto()  # ends what a person does
    HANDED_OVER = auto()  # ends who had the role


class Form(NamedTuple):
    name: str
    kind: Kind
    example: str
    cues: tuple[re.Pattern[str], ...]  # the first is the one that a "not" before it denies


def phrases(text: str) -> re.Pattern[str]:
    """Whole words. The text may run over several lines; any other space stands for itself."""
    one_line = re.sub(r"\n *", "", text)
    return re.compile(rf"(?:\b|(?![a-zа-я]))(?:{one_line})(?:\b|(?<![a-zа-я]))", re.I)


def _forms(name: str, kind: Kind, example: str, *wordings: str | tuple[str, str]) -> list[Form]:
    cues = [(one,) if isinstance(one, str) else one for one in wordings]
    return [Form(name, kind, example, tuple(map(phrases, each))) for each in cues]


_ADVERBS = r"(?:(?:all|now|just|already|also|long|since|both|\w+ly) )*"
_IS = rf"(?:is|are|was|were|got|been|\w+s) {_ADVERBS}"
# With no subject, the person means themselves.
_WE = rf"(?:^|\b(?:i|we|ive|weve|im|were|they|theyve|team) )(?:(?:have|has|are|am) )?{_ADVERBS}"
_ORDER = rf"(?:^|\b(?:(?:you|u|we) can|lets|please|pls|go ahead and|feel free to) ){_ADVERBS}"
_NOT = "(?:(?:do |does |is |are )?not|(?:is|are|ai|do|does|wo|has|have)nt|nobody|no one|no)"
_FROM_NOW_ON = "from now on|from here on|going forward|these days|nowadays|after all"
_ANYMORE = f"(?:any ?more|any longer|{_FROM_NOW_ON}|(?:for|in) (?:months|years|ages))"
_NO_LONGER = f"(?:no longer|{_NOT}(?=.* {_ANYMORE}))"
# Before anything else, a short word such as "off" or "left" is part of another thought.
_END = r"""(?=$| (?:now|already|too|yesterday|today|last|this|earlier
    |as of|for (?:good|real)|after all|at last|on \w+day|\w+ (?:\w+ ){1,3}ago|\w+ly|thank \w+
    |in (?:this (?:repo|project)|the end))\b(?<!early))"""
I_SAID = r"(?:i|we|ive) (?:\w+ )?(?:said|told (?:you|u)|mentioned|asked(?: for)?)"
NOTE = f"""(?:rules?|thing|note|ban|policy|convention|restriction|requirement|preference|limit
    |instructions?|guideline|reminder|constraint|advice|habit|freeze|todo|info
    |cap|(?:bit|part|stuff)(?= about)|{I_SAID})"""
_SCRAP = """(?:forget|unremember|unlearn|scrap|scratch|drop|ditch|ignore|disregard|strike|retire
    |lift|cancel|kill|nix|bin|toss|axe|revoke|withdraw|get rid of|throw out|let go of
    |stop (?:following|applying|enforcing|remembering))"""
_GIVEN_UP = """(?:(?:scrapp|ditch|retir|abandon|abolish|ax|shelv|decommission|discontinu|deprecat
    |descop|archiv)ed|sunset(?:ted)?|(?:ripped|phased) out|(?:torn|tore|wound) down)"""
_SCRAPPED = f"""(?:{_GIVEN_UP}|(?:scrapp|dropp|ditch|retir|lift|cancell?|kill|revok|retract|rescind
    |withdraw|relax)(?:ed|ing|n)|(?:got|getting) rid of)"""
_TRUE = """(?:(?:been )?(?:true|the case|valid|accurate|correct|right|relevant|current|a thing
    |applicable|in (?:effect|force|place)|(?:a|the) (?:rule|plan)|how (?:we do|it works))
    |appl(?:y|ies)|holds?|stands?|matters?)"""
_STALE = (
    "outdated|out of date|obsolete|stale|old news|history|void|old(?=$| info)|changed|wrong now"
)
_FINE = "(?:fine|ok|okay|allowed|permitted|acceptable|welcome|alright|fair game|cool|unbanned)"
_PAST = r"\w+[^e ]ed|sent|paid|wrote|written|made|built|bought|gave|given|ran|told|met|set|cut|put"
_WORKPLACE = r"(?:the|our|this) (?:\w+ )?(?:company|team|project|org|firm)"
_HOLDS = """(?:has|owns?|runs|leads|handles|maintains|manages|does|looks after|reviews|in charge of
    |responsible for|owning|running|handling|leading|doing|looking after)"""
_MOVED = "(?:moved|migrated|switched|transitioned|upgraded)"

# fmt: off
FORMS = [
    *_forms("told to forget it", Kind.RETRACTED, "forget what i said about default exports",
        (f"{_ORDER}{_SCRAP}|never ?mind|nvm|{_SCRAPPED}", NOTE),
        (f"{_ORDER}(?:forget|remove|delete|drop)", "(?:from|in) (?:your )?(?:memory|notes)"),
        (f"{_ORDER}(?:forget|never ?mind)", "altogether|entirely|for good|ever"),
        f"{_ORDER}(?:forget(?= (?:that|i|we) [a-z])|unremember|unlearn|stop remembering)",
        f"{_ORDER}(?:forget|scrap|scratch|bin) (?:about )?(?:that|it){_END}"),
    *_forms("a change of mind", Kind.RETRACTED, "changed my mind about tabs",
        f"""changed (?:my|our) minds?|change of heart|(?:i|we) (?:was|were) wrong (?:about|on)
        |c[ao]me (?:a)?round (?:on|to)|{_WE}(?:tak(?:e|ing) (?:that |it )?back|retract|over that)
        |(?:going back|backtracking|reversing myself) on|{_WE}{_NO_LONGER} care"""),
    *_forms("said to be no longer true", Kind.RETRACTED, "the heroku thing is no longer true",
        f"{_NO_LONGER} {_ADVERBS}{_TRUE}|{_NOT} {_TRUE} now|used to be {_TRUE}",
        "^(?:that|it) was (?:true|the case)",
        (f"(?:{_STALE}|wrong|a mistake|a bad idea|gone|dead|over|off){_END}|can go", NOTE),
        f"^(?:that|thats|this|things) (?:is |has |have )?(?:way |a bit )?{_ADVERBS}(?:{_STALE})",
        rf"^(?:(?:we|i|it|he|she|they) )?(?:{_NOT} {_ANYMORE}|no longer$|used to$|not since.*)",
        """olvida(?:te de)? (?:lo que (?:te )?dije|lo de|la regla)|cambie de (?:opinion|idea)
        |ya no (?:es (?:cierto|verdad|asi|valid[oa])|aplica|vale)
        |oublie (?:ce que|la regle)|change davis|nest plus (?:vrai|le cas|valable|dactualite)
        |vergiss (?:was ich|die regel|das mit)|(?:stimmt|gilt) nicht mehr|meinung geandert
        |esque[cç][ea] (?:o que|a regra)|nao (?:e mais verdade|vale mais)|mudei de ideia
        |забудь|(?:больше|уже) не (?:актуальн[оа]?|действует|так)|передумала?
        |忘[掉了记]我?[之以刚]?[前才]?说过?的?|不再适用|不算数|作废|改主意|忘れて|撤回"""),
    *_forms("a ban lifted", Kind.ALLOWED, "default exports are fine now",
        (f"{_FINE}|happy with|dont mind|(?:can|may|free to|go ahead and) use|(?:i|we) now allow",
            f"now|again|any ?more|{_FROM_NOW_ON}"),
        # "You can deploy now" only gives the word to go ahead.
        ("(?:you|u|we) (?:can|may)|feel free to", f"whenever|{_FROM_NOW_ON}"),
        f"{_NO_LONGER} (?:banned|forbidden|off limits|mind|(?:have )?an? (?:problem|issue)|hate)",
        f"(?:{_NO_LONGER} (?:need|have) to|stop) avoid(?:ing)?"),
    *_forms("a person who left", Kind.LEFT, "priya left the company",
        rf"""(?:left|quit|resigned|retired|moved on|let go|laid off|fired|gone)
            (?:{_END}| {_WORKPLACE}| us| in \w+$| (?:for|to join) (?:a|an|another) (?!\w+$).*)
        |{_NO_LONGER} (?:here|around|with us|(?:with|at|on|in) {_WORKPLACE}
            |works? (?:here|(?:at|for) \w+))
        |(?:moved|switched|transferred|changed) (?:teams|jobs|to (?:\w+ ){{1,3}}(?:team|company))
        |off the (?:team|project)|stepped down|last day was
        |se fue de la empresa|dejo (?:la empresa|el equipo)|a quitte (?:lequipe|lentreprise)
        |hat (?:die firma|das team|uns) verlassen|hat gekundigt|уволил(?:ся|ась)|离职|退職し"""),
    *_forms("a role handed over", Kind.HANDED_OVER, "tomas took over billing",
        rf"(?P<new>\w+) (?:is |has )?{_ADVERBS}(?:(?:took|taken|taking|takes) over|inherited)",
        ("handed|reassigned|transferred", r"to (?P<new>\w+)"),
        (rf"^(?P<new>\w+) (?:is |now )?{_HOLDS}", f"now|{_FROM_NOW_ON}"),
        r"(?:(?:belongs?|went|moved|go|goes) to|\w+ed by|is|are) (?P<new>\w+) now$",
        r"^(?P<new>\w+) is (?:the|our|my) new"),
    *_forms("replaced by another", Kind.GIVEN_UP, "we switched from yarn to pnpm",
        (f"{_MOVED}(?=.* (?:from|off) )", "(?:to|onto) (?P<new>.+?)(?= from |$)"),
        (f"replaced|swapped|traded|{_WE}(?:ditched|dropped|left)", "(?:with|by|for) (?P<new>.+)"),
        (f"{_WE}(?:{_GIVEN_UP}|dropped)", "in favou?r of (?P<new>.+)"),
        rf"^we(?:ve)? {_ADVERBS}{_MOVED} (?:over )?to (?P<new>.+)",
        ("(?:换|改|迁移|切换)[成到为](?P<new>.+)了", "从")),
    *_forms("given up", Kind.GIVEN_UP, "we moved off heroku",
        f"""{_GIVEN_UP}|{_MOVED}(?= .*(?:off|away))|{_WE}(?:dropped|dumped|cancell?ed|ripped
            |(?:stopped|quit)(?= [a-z]+ing)|g[ai]ven? up|got(?:ten)? rid of|(?:did|done) away with
            |off|done with(?! (?:the|this|that|my) ))
        |(?:^(?!nobody|no (?!longer))|(?:we|i|were|im|weve) )(?:are |am )?{_NO_LONGER}
        |nobody uses(?=.* {_ANYMORE})|ya no|dejamos de|nicht mehr|nutilisons plus|больше не|不再""",
        # What one person stops or removes is mostly a process or a file.
        f"we(?:ve| have)? {_ADVERBS}(?:killed|stopped|removed|left|(?:turned|shut) (?:off|down))",
        f"we(?:ve| have)? {_ADVERBS}(?:pulled|took|taken|tore|cut)(?= .*out)"),
    *_forms("no longer needed", Kind.GIVEN_UP, "no need to update the changelog anymore",
        f"""{_NO_LONGER} {_ADVERBS}(?:need(?:ed)?|ha(?:ve|s) to|required|necessary|mandatory|bother)
        |now optional|optional now|(?:you|u|we) can (?:stop|quit)"""),
    *_forms("no longer so", Kind.CEASED, "the blog is not on netlify anymore",
        rf"{_NO_LONGER}|^no more",
        f"(?:gone|dead|{_IS}(?:history|dropped|removed|shut down|a thing of the past)){_END}"),
    *_forms("called off", Kind.DONE, "the demo got cancelled",
        f"""cancell?ed|called(?= .*off)|canned|fell through|pulled the plug|{_IS}off{_END}
        |(?:{_NOT}|no longer) (?:be )?(?:happen(?:ing)?|going ahead)
        |{_WE}(?:not doing|decided (?:against|not to|to (?:skip|drop|cancel|scrap)))
        |^(?:theres )?no(?= .*(?:after all|[a-z]day|week)$)
        |{_WE}not [a-z]+ing(?= .*after all)|off the table
        |{_ORDER}(?:forget about|never ?mind|nvm|scrap|scratch)
        |se cancelo|cancelaron|cancelad[oa]|annulee?|abgesagt|fallt aus|отмен(?:или|ен[аоы]?)
        |取消了|中止にな|キャンセルにな"""),
    *_forms("a task done", Kind.DONE, "the audit report is done",
        f"""done|finished|completed|sorted|handled|(?:took|taken) care of|dealt with|resolved
        |wrapped up|shipped|submitted|delivered|sent|filed|renewed|published|released|knocked out
        |landed|merged|handed in|got a?round to|out the door|behind us|off my plate
        |{_IS}(?:complete|over|out|live|in|closed){_END}
        |happened{_END}|{_WE}(?:did|had|took)(?= (?:th|it|my|our))
        |(?:went|ran) {_ADVERBS}(?:out|in|well|fine|great|ok|live|through|smoothly)
        |(?:cross|tick|check)(?:ed)?(?= .*off)
        |ya esta (?:hech|list)[oa]|ya termine|erledigt|ist fertig|cest fait|est (?:fait|termine)e?
        |сделано|готов[оа]?|[做弄写]完了|完成了|搞定了|(?:完了し|終わり)ました""",
        f"(?:{_WE}|{_IS})(?P<verb>{_PAST})",
        f"(?P<verb>{_PAST}){_END}"),
]
# fmt: on
