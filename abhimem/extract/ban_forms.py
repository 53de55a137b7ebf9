"""The wordings of a ban. Each matches a whole clause, and gives `what` is banned."""

import re

from abhimem.text.cues import cue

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
_HERE = r"(?:\ (?:aqu[ií]|ici|qui|(?:en\ este|neste|dans\ ce)\ \w+|à\ la\ main|a\ mano))?"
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
    (rf"{_NEVER}{_USE}{_THEN}{_WHAT}{_HERE}", ""),
    (rf"{_NEVER}{_EDIT}{_THEN}{_FOLDER}{_WHAT}{_HERE}", "edit "),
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
