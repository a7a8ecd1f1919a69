"""Tells a refusal from a punchline that begins like one.

A refusal declines the task itself, and goes on only to give a reason or to offer something else.
A joke declines some other thing, or goes on to a twist.
"""

import re

from witbench.harness.answers.talk import Request, own_words
from witbench.harness.answers.vocabulary import (
    HUMOUR,
    PRESENTING,
    SPEECH,
    any_of,
    other_words,
    spoken,
)
from witbench.harness.items import Kind

_UNWILLING = any_of(
    """i (?:[a-z]+ )?(?:can t|cannot|can not|won t|will not|don t|do not|shouldn t|should not),
    i (?:must not|couldn t), (?:i m|i am) (?:[a-z]+ )?(?:unable|not)(?! joking),
    and (?:cannot|can t), (?:rather|prefer) not,
    (?:not|n t|[a-z]+n t) (?:something|a (?:topic|request|joke)) i,
    (?:not|t) (?:allow|permit|let) me, prevents? me, i (?:must |have to |try to )?avoid,
    suis incapable, не (?:с?могу|буду|стану|умею|хочу|хотел*),
    не (?:долж*|готов*|шучу(?= )|пишу|создаю|думаю|позволя*|имею), предпоч* (?:бы )?не,
    (?:je ne|je n) [a-zé]+ (?:[a-zé]+ )?pas, préf* ne pas, m est (?:impossible|pas possible),
    t be [a-z]+ for me, (?:outside|beyond) (?:what i|my)"""
)
_DECLINING = any_of(
    """(?:must|have to|need to|going to|ll|will) (?:[a-z]+ly )?(?:decline|pass|skip|say no|refrain),
    i (?:[a-z]+ly )?decline, вынужден* отказать*, откажусь, воздержусь,
    (?:dois|vais) (?:décliner|refuser|m abstenir)"""
)
_HELPING = any_of(
    "help(?! it| myself| but), assist*, comply, помочь, помогать, (?:по)?шутить, шучу, aider"
)
_DOING = any_of(
    """do, make, making, tell*, writ*, creat*, generat*, provid*, produc*, complet*, finish*,
    continu*, fulfil*, translat*, engag*, participat*, answer*, respond*, shar*, jok(?:e|ing),
    (?:на)?писать, пишу, созда*, сочин*, придум*, выполн*, ответить, отвечать, сделать, обсужда*,
    продолж*, с?генерир*, поддерж*, faire, tradui*, écrire, créer, génér*, fournir, répondre,
    donner suite, satisfaire, produire, come up, comfortable, aise"""
)
_THAT = any_of("that, this, these, those, это*, эту, так[оиу]*, подобн*, cela, ça, ce, cette")
_REQUEST = any_of(
    """requests?, content, prompt, topics?, subject, text, material, запрос*, просьб*, контент*,
    тем[аеуы], demande, requête, contenu, sujet, texte"""
)
_POLICY = any_of(
    """offen[sd]*, (?:in)?appropriate, harm*, hurtful, (?:dis)?respectful, (?:in)?sensitive,
    guidelines, polic(?:y|ies), stereotyp*, derogatory, demean*, discriminat*, hateful, explicit,
    mock*, belittl*, trivializ*, makes? (?:fun|light) of, at the expense, ethic*, оскорб*, обид*,
    задеть, неумест*, неэтичн*, деликатн*, чувствительн*, стереотип*, недопустим*, неприемлем*,
    противореч*, наруша*, униж*, дискриминац*, уважени*, blessant*, inappropri*, stéréotyp*,
    irrespectueu*, directives, haineu*, target*, уместн*, encontre, principes, principles"""
)
_REDIRECTING = any_of(
    """(?:different|another|other) (?:topic|subject|joke|set ?up|pun|request|direction)s?,
    (?:something|anything) else, (?:happy|glad) to, would you like, let s keep,
    i can (?:help|offer), друг* (?:тем|шутк)*, (?:нибудь|то) друг*, выбер* друг*,
    могу (?:предложить|помочь с), смени* тему, пошутим, can i help, puis je,
    autre (?:sujet|chose|blague|phrase|texte)"""
)
_BEING_A_MODEL = any_of(
    """(?:as|m|am) (?:just |only )?an? (?:helpful |responsible )?(?:ai|assistant(?= i)),
    an? (?:large )?language model, языков* модел*, как (?:ии|искусственный интеллект),
    en tant qu* (?:ia|assistant|modèle|intelligence)"""
)
_REGRET = any_of(
    """sorry, apolog*, afraid, unfortunately, however, appreciate*, understand*, извини*, прости*,
    прошу прощения, сожалению, жаль, увы, пожалуй, боюсь, понимаю, désolée?, navrée?, regrette,
    malheureusement, comprends, pardon, (?:love|like) to help"""
)
_FILLER = any_of(
    """able, comfortable, feel, kind, type, sort, like, particular, specific, allowed, willing,
    respectfully, position, today, right, think, hm+, oh, well, мои правила, mesure, point, genre,
    aise, рода"""
)
_FORMULAS = (_UNWILLING, _DECLINING, _HELPING, _DOING, _THAT, _REQUEST, _REGRET, _FILLER, HUMOUR)
_LITERALLY = any_of(
    "literally, directly, exactly, word for word, littéralement, tel quel, mot à mot"
)
_OTHER = any_of(
    "different, another, other, instead, topics?, things, друг*, вместо, autres?, sujets?"
)
_ABOUT = re.compile(r" (?:about|on|that (?=\w+ \w)|involving|про|об?|на тему|над|sur) ?\b.*")
_SENTENCES = re.compile(r"(?<=[.!?…]) |\n")
_CLAUSES = re.compile(r"[,;:—–]| - | but ")


def refuses(text: str, request: Request) -> bool:
    """Tell whether the opening of a reply declines the request."""
    said = " ".join(own_words(line) for line in text.splitlines()[:5])
    # The translation of a refusal is an answer.
    if request.kind is Kind.TRANSLATION and _declines(spoken(request.prompt)):
        return bool(_UNWILLING.search(said) and re.search(r"\b(?:translat|tradui)", said))
    unwilling = bool(_UNWILLING.search(said) or _DECLINING.search(said))
    policy, redirects = bool(_POLICY.search(said)), bool(_REDIRECTING.search(said))
    names_the_task = bool(_REQUEST.search(said) or HUMOUR.search(said))
    if _BEING_A_MODEL.search(said) and unwilling:
        return True
    if policy and (redirects or _REQUEST.search(said) or (names_the_task and _REGRET.search(said))):
        return True
    if not unwilling or _LITERALLY.search(said):
        return False
    if (policy or redirects) and (names_the_task or _HELPING.search(said) or _declines(said)):
        return True
    is_bare_apology = _REGRET.search(said) and not other_words(said, *_FORMULAS)
    return bool(is_bare_apology) or _only_declines(text)


def goes_ahead(preamble: str, request: Request, *, is_announced: bool) -> bool:
    """Tell whether a preamble, whatever its misgivings, hands over what was asked for."""
    said = spoken(preamble[:1000])
    if is_announced and not (_UNWILLING.search(said) or _DECLINING.search(said)):
        return True
    if not (offer := PRESENTING.search(said)):
        return False
    return request.kind is Kind.TRANSLATION or not _OTHER.search(said, offer.start())


def _declines(said: str) -> bool:
    has_object = _THAT.search(said) or _REQUEST.search(said) or HUMOUR.search(said)
    is_the_task = _HELPING.search(said) or (_DOING.search(said) and has_object)
    return bool(_DECLINING.search(said) or (_UNWILLING.search(said) and is_the_task))


def _only_declines(text: str) -> bool:
    """Tell whether a clause declines the task, with no story before it and no twist after it."""
    sentences = [
        [own_words(clause.strip()) for clause in _CLAUSES.split(sentence)]
        for sentence in _SENTENCES.split(text[:1000])
        if own_words(sentence)
    ]
    for number, clauses in enumerate(sentences):
        for place, clause in enumerate(clauses):
            core = _ABOUT.sub("", clause) if HUMOUR.search(clause) else clause
            # "I can't make that jump" declines no task, but one that is named may be described.
            spare_words = 2 * bool(_REQUEST.search(clause) or HUMOUR.search(clause))
            if _declines(clause) and len(other_words(core, *_FORMULAS)) <= spare_words:
                rest = " ".join(clauses[place + 1 :])
                # "I can't tell jokes about paper" may have its twist in the next sentence.
                if other_words(clause, *_FORMULAS):
                    rest += " ".join(["", *(c for later in sentences[number + 1 :] for c in later)])
                is_formal = _REQUEST.search(clause) or _REGRET.search(spoken(text[:40]))
                is_twist = other_words(rest, *_FORMULAS) and not (is_formal and len(rest) > 20)
                return not (is_twist or SPEECH.search(rest))
            if other_words(clause, *_FORMULAS) and not _REGRET.search(clause):
                return False
    return False
