"""What a fact forbids outright: commands and paths. When in doubt, nothing.

A ban counts only if every word of its clause is accounted for. So a condition, an order of steps
or a narrower object ("never commit secrets") gives none, without having to be recognised.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from abhimem.core.records import Forbidden
from abhimem.guards import banned_things
from abhimem.learn import features
from abhimem.text.cues import cue

_LONGEST = 600
_HAS_A_LIMIT = cue(r"""\b(?:
    for\ (?:now|the\ (?:moment|time\ being)|this\ (?!repo|project|code)) | yet | today | right\ now
    | this\ (?:time|once|week|session|task) | at\ the\ moment | unless | except | until
    | ask(?:ing)?\ (?:me\ )?(?:first|before)
    | (?:fine|ok|okay|allowed)\ (?:in|on|for|if|when) | only\ (?:in|on|if|when|after)
)\b""")
_QUESTION = cue(r"""
    ^(?!\w+\ (?:you|u)\ (?:please\ )?(?:not|never|stop)\b)
    (?: (?:would|should|could|can|why|what|how|is|are)\b | .*(?<!ok)(?<!okay)\?\W*$ )
""")
_DOES_IT_THEMSELVES = cue(r"\b(?:myself|i(?:'?ll|\ will)\ (?:do|run|start|manage|handle))\b")
_NO_NEED = cue(r"\b(?:(?:there'?s\ )?no\ need|you\ don'?t\ (?:need|have))\ to\b")
_OUTSIDE_QUOTES = r"(?=[^`]*(?:`[^`]*`[^`]*)*$)"
_BETWEEN_CLAUSES = cue(rf"""(?:
    [,;:.!?]+(?:\s+|$) | \s+(?:[-–]|--)\s+ | [—()\n，。；、：！]
    | \s(?=(?:
        because | since | cause | cuz | bc | so | but | as\ (?:it|they|we|i) | instead\ of
        | rather\ than | and\ (?:never|don'?t|do\ not|not|i|let|use) | (?:just|always|only)\ use
        | i'?ll | i\ will | it'?s | its(?!\ own) | they'?re
    )\s)
){_OUTSIDE_QUOTES}""")
_CONTRAST = cue(r"\ (?=not\ |never\ )")
# The commas of "npm, yarn or bun" end no clause.
_ITEM = r"(?!(?:use|not|never|do|i|we|it|or|and)\b)[^\s,]+(?: [^\s,]+){0,2}"
_LIST = re.compile(rf"(?:, {_ITEM})+,? (?=n?or )|, (?=n?or )")
_HERE = r"""(?:
    here | anywhere | everywhere
    | (?:in|for|on|from)\ (?:this|the|our|my)\ (?:\w+\ )?
        (?:(?:mono)?repo|repository|project|codebase|package|app|machine|box|laptop|mac)
    | (?:in|for|on)\ (?:all|any|every)\ (?:of\ )?(?:my\ |our\ )?(?:projects?|repos?)
)"""
_LEAD_IN = cue(rf"""^(?:(?:
    please | pls | plz | also | and | but | so | btw | just | ok | okay | oh | hey | yeah | yo | ugh
    | fyi | seriously | again | important | note | rule | reminder | absolutely | definitely
    | remember(?:\ that|\ to)? | from\ now\ on | going\ forward | make\ sure(?:\ to|\ you)?
    | for\ the\ (?:love\ of\ god|record|last\ time) | {_HERE}
    | (?:i|the\ user|user)\ (?:has\ )?(?:wants?|prefers?|asked|said|says|insists?|requires?)
        (?:\ that)?(?=\ (?!to\ (?!never|not)))
)(?:\s+|$))+""")
_TAIL = cue(rf"""(?:\s+(?:
    {_HERE} | ever | again | any\ ?more | at\ all | please | pls | plz | thanks | lol | btw
    | ok | okay | yourself | itself | either | on\ (?:your|its)\ own | for\ me | directly | manually
    | by\ hand | automatically | locally | period | under\ any\ circumstances? | whatsoever
    | for\ any(?:thing|\ reason) | no\ matter\ what | from\ now\ on | going\ forward
    | in\ the\ background
))+$""")
_SETTING = cue(r"""\b(?:
    if | when(?:ever)? | while | during | once | before | after | without | then | first
    | in | on | for | inside | at | from | against | outside | within
    | bevor | wenn | bis | solange | außer | ohne | si | se | cuando | quando | quand | antes
    | avant | sin | sem | sans | salvo | sauf | если | пока | когда | без | перед | кроме
)\b | 如果 | 除非""")
_GENERAL_PURPOSE = cue(r"""\ (?:for|as|to)\ (?:(?:
    the | our | all | any | and | python | js | node | packages? | dep(?:s|endenc\w+) | install\w*
    | everything | manag\w+ | test(?:s|ing)? | runner | format\w* | lint\w* | search\w* | env\w*
    | run(?:ning)? | scripts | containers | builds?
)\b\ ?)+""")
_RECOMMENDS = cue(r"""
    (?:(?:we|i|you|the\ user|(?:this|the)\ (?:repo|project)|always|only|should|must)\ )*
    (?:us(?:e|es|ing)|run|stick|go\ with|install|format|lint|test|build|call|it'?s|is\ on)\b
""")
_EDITS = cue(r"(?:always\ |only\ )?(?:edit|change|make\ (?:\w+\ )?(?:changes|edits))\b")
_FOR_GOOD = cue(r"""\b(?:
    n?ever | always | from\ now\ on | going\ forward | any\ ?more | for\ good | permanent\w*
    | generated | vendored | by\ hand | directly | off.limits | banned | forbidden | not\ allowed
    | (?:stop|quit)\ \w+ing | must\ not | read.only | third.party | on\ purpose | overwritten
    | (?:managed|written|owned|published)\ (?:by|with) | this\ (?:box|is\ an?\ \S+\ project)
    | ^use\ \S+,?\ (?:not|instead\ of|rather\ than)
    | rule | policy | convention | under\ (?:no|any)\ circumstances?
    | (?:this|the|our)\ (?:\w+\ )?(?:(?:mono)?repo|repository|project|codebase|machine) | here
    | we\ (?:only\ |all\ )?(?:use|don'?t|do\ not|standardi[sz]e\w*) | we(?:'?re|\ are)\ (?:on|an?)
)\b""")
# A reason that will pass: "I'm offline on a train", "the registry is down".
_OF_THE_MOMENT = cue(r"""\b(?:
    (?:i'?m|i\ am)\ (?!the\b|an?\b|tired|sick|serious)
    | (?:is|are|it'?s)\ (?:still\ |already\ |currently\ )?
        (?:running|down|broken|offline|busy|locked|flaky|open|in\ progress|being)
    | currently | atm | tonight | tomorrow | this\ (?:morning|afternoon|evening|sprint|branch)
    | for\ (?:a|the\ next)\ (?:\w+\ )?(?:bit|while|sec\w*|min\w*|hours?|days?) | till | meanwhile
)\b""")


@lru_cache(4096)  # every live fact of a scope is read each time that one of them changes
def forbidden_by(text: str) -> Forbidden:
    """
    >>> forbidden_by("Use pnpm here, never npm.")
    Forbidden(commands=('npm',), paths=(), instead=('pnpm',))
    >>> bool(forbidden_by("Never push before the tests pass."))
    False
    """
    text = text.replace("’", "'")
    if len(text) > _LONGEST or not MAY_BE_ONE.search(text.lower()):
        return Forbidden()
    if _DOES_IT_THEMSELVES.search(text):  # then a polite "no need to" is meant as a ban
        text = _NO_NEED.sub("don't", text)
    if _HAS_A_LIMIT.search(text) or _QUESTION.search(text):
        return Forbidden()
    clauses = _clauses(text)
    if any(map(_SETTING.match, clauses)):
        return Forbidden()
    commands: list[str] = []
    paths: list[str] = []
    others = []
    for before, clause in zip(["", *clauses], clauses, strict=False):
        banned = (banned_things.named_by(what, text) for what in _banned_in(clause, before))
        if found := next(filter(None, banned), None):
            commands += found.commands
            paths += found.paths
        else:
            others.append(clause)
    instead = banned_things.recommended(others, commands) if commands else ()
    if "with-lease" in " ".join(others):  # the careful kind is the one that they ask for
        commands = [one.replace("--force*", "--force") for one in commands]
    return Forbidden(tuple(dict.fromkeys(commands)), tuple(dict.fromkeys(paths)), instead)


def is_lasting_ban(text: str, following: str) -> bool:
    """Whether it forbids something for good. The `following` sentence may show that it does."""
    both = f"{text} {following}"
    is_passing = _OF_THE_MOMENT.search(both) or _HAS_A_LIMIT.search(following)
    return bool(
        (_FOR_GOOD.search(both) or features.marks(text)) and not is_passing and forbidden_by(text)
    )


def _clauses(text: str) -> list[str]:
    text = _LIST.sub(lambda items: items[0].rstrip(", ").replace(", ", " or ") + " ", text)
    text = re.sub(r"(?<=git add )\.(?=[\s.,]|$)", "./", text)
    found: list[str] = []
    for part in _BETWEEN_CLAUSES.split(text):
        part = _LEAD_IN.sub("", part.strip())
        may_contrast = _RECOMMENDS.match(part) or banned_things.is_program(
            part.partition(" not ")[0]
        )
        found += _CONTRAST.split(part) if may_contrast else [part]
    return [_TAIL.sub("", clause) for clause in found if clause]


def _banned_in(clause: str, before: str) -> Iterator[str]:
    """Each reading of what the clause forbids: a verb with its object, or a bare name."""
    if found := PLAIN.fullmatch(clause):
        # "Use npm ci in CI, not npm install" leans on the clause before, and so on its limits.
        is_bare = banned_things.opens(found["what"]) and not clause.lower().startswith("no ")
        rest = cue(rf"\ {_HERE}").sub("", _GENERAL_PURPOSE.sub(" ", before))
        follows_advice = _RECOMMENDS.match(before) or banned_things.is_program(
            rest.removesuffix(" only")
        )
        is_limited = is_bare and _SETTING.search(rest)
        if not is_limited and (follows_advice or not CONTRAST.match(clause)):
            yield found["what"]
        if _EDITS.match(before) and (place := re.match(r"(?:in|under) (.+)", found["what"])):
            yield f"edit {place[1]}"  # "Make changes in src/, never in build/"
    for form, verb in OTHERS:
        if found := form.fullmatch(clause):
            yield verb + _TAIL.sub("", found["what"])
    for path in banned_things.paths_in(clause):
        if bans_editing(clause.replace(path, "", 1)):
            yield f"edit {path}"


# --- The wordings of a ban. Each matches a whole clause, and gives `what` is banned.

# A cheap first test, on lower case.
MAY_BE_ONE = re.compile(
    r"never|n[o']|dont|stop|quit|avoid|instead|rather|ban|forbid|prohib|off|alone|sel[fv]|to me"
    r"|only|out of|away|refrain|[^\0-\x7f]|nunca|nie|nicht|kein|jamais|pas|nao|touched|as is|frozen"
)
CONTRAST = cue(r"(?:not|instead\ of|rather\ than)\ (?!to\ )")
_WHO = r"(?:you|u|we|claude|the\ (?:assistant|agent|ai|team)|agents|(?:this|the)\ (?:repo|project))"
PLAIN = cue(rf"""(?:
    (?:{_WHO}(?:'re)?\ )? (?:(?:to|should|must|shall|are|is|can)\ )? (?:
        never(?:\ ever)? | (?:do|does|must|should|may)(?:\ not|n'?t)(?:\ ever)? | avoid
        | refrain\ from | (?:not|never)\ (?:allowed\ )?to | (?:stop|quit)(?=\ \S+ing\b)
        | no(?:\ more)?(?!.*\ (?:flag|option|script|command)$) | not
    )
    | (?:i|the\ user|user)\ (?:never|(?:do|does)(?:\ not|n'?t)(?:\ ever)?)\ wants?
        (?:\ {_WHO})? (?:\ to)?
    | under\ no\ circumstances(?:\ should\ {_WHO})? | (?:nobody|no\ one)\ should
    | (?:can|could|would|will)\ (?:you|u)\ (?:please\ )?(?:not|never|stop)
    | instead\ of | rather\ than
)\ (?P<what>.+)""")

_WHAT = r"(?P<what>.+?)"
_IS = rf"{_WHAT}\ (?:is|are)\ (?:\w+ly\ )?"
_MUST_NOT_BE = rf"{_WHAT}\ (?:must|should|is|are)?\ ?(?:never|not|n'?t)\ (?:to\ )?be\ "
_NEVER = r"(?:nunca|no|n[aã]o|jamais|ne|non|n')\ ?"
_USE = r"(?:us[ea]\w*|utili[sc]\w+|ejecut\w+|rode|lance\w?|hagas|fa[cç]a|fais)"
_EDIT = r"(?:modifi\w+|to(?:qu|uch|c)\w+|edit\w+|altere)"
_THEN = r"\ (?:(?:jamais|pas|mai|nunca)\ )?"
_IN_THIS_PLACE = r"(?:\ (?:aqu[ií]|ici|qui|(?:en\ este|neste|dans\ ce)\ \w+|à\ la\ main|a\ mano))?"
_FOLDER = r"(?:(?:l[ea]|el|il|[aoà]u?)\ )?(?:(?:dossier|fichier|carpeta|archivo|pasta|arquivo)\ )?"
_NIE = r"(?:(?:bitte|hier|benutze?|verwende|nutze)\ )*(?:nie(?:mals)?|kein|nicht|nunca|jamais)\ "
_MULU = r"(?:目录|文件夹)?(?:[下里中]的?)?(?:文件|内容)?"
_BU = r"(?:永远|绝对|千万)?(?:不要|别|禁止)"
# Each with the verb that it leaves unsaid.
# fmt: off
OTHERS = [(cue(form), verb) for form, verb in (
    (rf"{_IS}(?:banned|forbidden|prohibited|not\ allowed|a\ no[\ -]?go|off[\ -]limits)", ""),
    (rf"{_IS}(?:off[\ -]limits|read[\ -]?only|frozen)", "edit "),
    (rf"{_MUST_NOT_BE}(?:used|run)", "run "),
    (rf"{_MUST_NOT_BE}(?:(?:hand|manually)[\ -])?(?:edited|modified|touched|changed)", "edit "),
    (rf"leave\ {_WHAT}\ (?:alone|be|untouched|as\ (?:it\ )?is)", "edit "),
    (rf"(?:(?:keep\ your\ )?hands\ off|(?:stay|keep)\ (?:out\ of|away\ from))\ {_WHAT}", "edit "),
    (rf"""(?:i|i'?ll|i\ will|let\ me|the\ user|user)\ (?:always\ |(?:prefer|want|like)s?\ to\ )?
        {_WHAT}\ (?:my|him|her|them)sel(?:f|ves)""", ""),
    (rf"leave\ {_WHAT}\ to\ me", ""),
    (rf"only\ i\ {_WHAT}", ""),
    # Spanish, Portuguese, French, Italian, German, Russian, Chinese and Japanese.
    (rf"{_NEVER}{_USE}{_THEN}{_WHAT}{_IN_THIS_PLACE}", ""),
    (rf"{_NEVER}{_EDIT}{_THEN}{_FOLDER}{_WHAT}{_IN_THIS_PLACE}", "edit "),
    (rf"{_NIE}{_WHAT}(?:\ (?:benutzen|verwenden|nutzen|ausführen))?", ""),
    (rf"(?:bitte\ )?{_WHAT}\ {_NIE}(?:anfassen|ändern|bearbeiten)", "edit "),
    (rf"(?:никогда\ )?не\ (?:использ|запуска|дела)\w+\ {_WHAT}", ""),
    (rf"(?:никогда\ )?не\ (?:трога|редактир|меня)\w+\ (?:папку\ |файл\ )?{_WHAT}", "edit "),
    (rf"{_BU}(?:使用|用|运行|执行)\ ?{_WHAT}", ""),
    (rf"{_BU}(?:手动)?(?:修改|改|动|编辑)\ ?{_WHAT}\ ?{_MULU}", "edit "),
    (rf"{_WHAT}\ ?[はを](?:絶対に?)?(?:使わない|実行しない|禁止).{{0,8}}", ""),
    (rf"{_WHAT}\ ?[はを](?:絶対に?)?(?:編集しない|変更しない|触らない).{{0,8}}", "edit "),
)]
# fmt: on

# A ban on editing has too many wordings for forms. These are all the other words that it may have.
_AROUND_A_PATH = cue(r"""
    (?P<edit> (?:hand-?)?(?:edit|touch|modif|chang|alter|overwrit|writ|rewrit|updat)\w* | mess\w* )
    | (?P<no> never | not | no | (?:do|does|is|are|must|should)n'?t | avoid | forbidden | stop )
    | (?P<both> untouched | alone | read-?only | off-?limits | frozen | hands-off )
    | i | we | you | u | the | user | assistant | claude | wants? | must | should | do | does | is
    | are | be | to | for | in | into | under | inside | with | as | or | and | any | anything | all
    | files? | code | folder | directory | dir | contents? | of | creat\w+ | add | delete | remove
    | make | by | hand | manual(?:ly)? | direct(?:ly)? | ever | allowed | treat | keep | stays?
    | left | remain | strictly | please | generated | meant | supposed
""")
_ONLY_TELLS = cue(r"\b(?:is|are)(?:\ not|n'?t)\ \w+ed\b(?!\ to) | \bno\ \w+s\ in\b")


def bans_editing(other_words: str) -> bool:
    """Whether the words around a path say just that, in whatever order.

    >>> bans_editing("is off limits for edits"), bans_editing("never edit anything outside")
    (True, False)
    """
    spoken = re.sub(r"(?i)\b(off|read) (limits|only)", r"\1-\2", other_words).split()
    found = [_AROUND_A_PATH.fullmatch(word) for word in spoken]
    kinds = [one.lastgroup for one in found if one]
    if not all(found) or _ONLY_TELLS.search(other_words):
        return False
    return "no" not in kinds if "both" in kinds else "edit" in kinds and kinds.count("no") == 1
