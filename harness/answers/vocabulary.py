"""The kinds of word with which a model talks about its answer, in English, Russian and French.

No word decides anything alone. The patterns are matched against `spoken` text.
"""

import re

_LETTERS = re.compile(r"[^\W\d_]+")


def spoken(text: str) -> str:
    """Give the words in lower case. An apostrophe parts them, so `can't` becomes `can t`."""
    return " ".join(_LETTERS.findall(text.lower().replace("ё", "е")))


def any_of(entries: str) -> re.Pattern[str]:
    """Match any of the entries, which commas part, as whole words. `*` stands for any ending."""
    longest_first = sorted((" ".join(e.split()) for e in entries.split(",")), key=len, reverse=True)
    return re.compile(r"\b(?:" + "|".join(longest_first).replace("*", r"\w*") + r")\b")


def other_words(said: str, *kinds: re.Pattern[str]) -> list[str]:
    """List the words that are of none of these kinds, and are no function words."""
    covered = {
        place for kind in kinds for found in kind.finditer(said) for place in range(*found.span())
    }
    left = (word[0] for word in _LETTERS.finditer(said) if word.start() not in covered)
    return [word for word in left if word not in FUNCTION_WORDS]


FUNCTION_WORDS = frozenset(
    spoken(
        """a an the this that these those it its i me my we us you your s m d ll re ve t is are was
        be am do does did have has had will would could can might may should to of for on in at with
        about as and or but so if then now just very really quite too some any few couple what how
        there here up out go going get got give gave made make one all such always no not я мне меня
        мой моя мы вы вам вас ваш ваша вашу ты тебе тебя это эта этот эту этой этим этом этого чем
        такая такой такие такую какая какой и а но или же ж бы ли не нет ну что как так на про о об
        с со для по в к у за из очень еще есть была был будет одна один одну пара несколько je j me
        m moi mon ma nous vous votre tu te ton ta il elle ce c cet cette ces cela ça le la l les un
        une des de du d à au en et ou mais que qu qui quel quelle est sont suis serait ai a pour sur
        avec dans très y ne n pas quelques deux trois two three"""
    ).split()
)
ENGLISH = any_of(
    """the, this, that, these, and, with, it, its, you, your, my, which, here, is, of, to, in, for,
    means, both, also, from, can, has, are, but, french, english, literally, i"""
)

HUMOUR = any_of(
    """jokes?(?! s on| is on| was on), joking, puns?, punny, punch ?lines?, one liners?, set ?ups?,
    humou?r*, zingers?, quips?, groaners?, translat*, шутк*, шуток, шуточ*,
    (?:по)?шу(?:тить|тим|чу), анекдот*, каламбур*, юмор*, перевод[аеу]?, blagues?, calembours?,
    traduction*, tradui*, plaisanter*"""
)
WORDPLAY = any_of(
    """word ?play, play(?:s|ing|ed)? (?:on|off), (?:double|two|dual|both) (?:meaning|sense)s?,
    double entendre, homophon*, homonym*, idiom*, игр* слов, обыгр*, дво[йя]* (?:смысл|значен)*,
    дв[ау]* (?:смысл|значен)*, двусмысл*, многознач*, jeux? de mots?, (?:double|deux) sens,
    jou(?:e|ant) sur, polysém*"""
)
EXPLAINING = any_of(
    """means?, meanings?, refers?, referring, sounds? like, relies, hinges, comes from, lies in,
    works?, based on, twist, literal*, phrase, expression, words?, explanation, explain*, breakdown,
    subvert*, reference, allu[ds]*, nod to, означа*, значени*, смысл*, строится, построен*,
    основан*, заключается, слов[оае], выражени*, контраст*, ирони*, отсылк*, намек*, в том что,
    signifi*, désigne*, veut (?:aussi )?dire, évoque*, repose, sens, littéral*, mots?, renvoie,
    référence"""
)
"""Words that make an explanation of a sentence that names the joke or quotes from it."""
THE_JOKE = re.compile(
    r"(?:^|\b(?:this|the|that|эт\w+|здесь|cette|ce|la|le|l) (?:\w+ )?)" + HUMOUR.pattern
)
OFFERING = any_of(
    """ones?(?! thing| of| day), options?, versions?, ideas?, attempts?, try, shot, take, lines?,
    suggestions?, alternatives?, equivalent, answer, response, endings?, possibilit*, rendering,
    something, french, russian, topic, request, challenge, prompt, question, вариант*, верси*,
    попытк*, тем[аеуы], запрос*, propositions?, équivalent*, adaptation, essai, tentative, réponse,
    défi, demande"""
)
PRESENTING = any_of(
    """here (?:s|is|are|you|goes|we|it|comes), there you go, (?:how|what) about, let me(?! know),
    let s, i ll (?:try|give|go|do|keep), i ve got, try this, (?:you|we) (?:could|might) (?:say|try),
    i d (?:go|say|suggest), coming (?:right )?up, вот, держи(?:те)?, лови(?:те)?, предлага*,
    попробу*, как насчет, voici, voilà, propose, (?:on|vous) pourr* dire"""
)
ASSENT = any_of(
    """sure(?: thing)?, certainly, of course, absolutely, ok(?:ay)?, alright, all right, gladly,
    no problem, you got it, you bet, got it, (?:h[ae])+h(?:a|e)?, ha, ah+a?, ooh+, hm+, конечно,
    разумеется, с удовольствием, с радостью, без проблем, ладно, окей, (?:ха)+, хм+, bien sûr,
    avec plaisir, volontiers, d accord, absolument, certainement, entendu"""
)
PRAISE = any_of(
    """oh, well, yes, great, good, nice, fun, funny, classic, clever, tricky, tough, love, best,
    favou?rites?, happy, glad, help, think, thanks?, short, quick, little, original, fresh, clean,
    silly, possible, fitting, да, хорош*, отличн*, прекрасн*, классик*, интересн*, забавн*, коротк*,
    небольш*, нов[аыу]*, свеж*, добр*, легк*, поехали, давай*, удовольствие, joli*, bon*, beau,
    belle, excellent*, amusant*, classique, petit*"""
)
ADDRESSING = any_of(
    """hope*, let me know, would you, want, need, feel free, if you, happy to, shall i, should i,
    i can, did (?:that|it|you), get it, enjoy, what do you think, how s that, ba dum*, tss*,
    надеюсь, хотите, хочешь, могу, если, нужн*, как (?:вам|тебе), обращай*, дай* знать, espère,
    espérant, souhaite[sz], voulez, veux tu, hésite[sz], dites moi, dis moi, si vous, je peux"""
)
PLEASING = any_of(
    """likes? (?:it|that|this), you (?:d )?(?:like|liked|prefer), enjoy*, laugh*, smile*, chuckle*,
    giggle*, grin, groan*, helps, works for you, lands?, tickle*, brighten*, понрав*, улыб*, смешн*,
    рассмеш*, настроени*, повесел*, придума*, convien*, pla[iî][rts]*, plu, sourire, rire, aide*"""
)
MORE = any_of(
    """another, more, others?, alternat*, also, bonus, different,
    a (?!clever)[a-z]+er (?:one|take|version|option), еще, друг[аиоу]*, альтернатив*, более,
    autres?, variante*, plus, encore"""
)
STANCE = any_of(
    """i (?:d|ll|see|could|love|hope|think), we (?:re|go|ll), this, that (?:s|one), what an?,
    thank*, cheers, ta da, p s, as (?:requested|asked), congrat*, plenty, спасибо,
    пожалуйста, удач*, готово, ну, ох, ого, эх, je me, celui, celle, quel*, merci"""
)
"""Words of someone who is reacting, here and now."""
READER = any_of("your?, вам, вас, ваш*, тебя, тебе, vous, votre")
NARRATIVE = any_of(
    """he, she, they, his, her, their, him, my(?! best| favou?rite| pleasure| take| attempt), was,
    were, had, went, got(?! it| one| just| you), because, when, it (?!work|land)[a-z]+ed,
    i (?!tried to (?:keep|make))[a-z]+ed, он[аи]?, его, ему, мо[йяеи], когда,
    (?!понрав|придум|получ|улыб|прикол|смысл|отсыл)[а-я][а-я]+[аеиоуыя]л(?:[аи]|ся|ась)?, étai[st],
    avai[st]"""
)
"""Words of someone who is telling a story."""
SPEECH = any_of(
    """sa(?:ys?|id), t(?:ells|old), ask(?:s|ed), repli*, shout*, whisper*, reads?, говор*, сказал*,
    спрашива*, спросил*, отвеча*, ответил*, рассказыва*, крич*, жалу*, дума*, dit, répond*"""
)
