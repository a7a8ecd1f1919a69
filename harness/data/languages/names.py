"""The languages that jokes can be asked for in: their codes, English names and scripts."""

import unicodedata

from witbench.harness.errors import UserError

# A script is named as the Unicode names of its letters start.
_BY_SCRIPT = {
    "LATIN": "af Afrikaans az Azerbaijani br Breton bs Bosnian ca Catalan cs Czech cy Welsh "
    "da Danish de German en English eo Esperanto es Spanish et Estonian eu Basque fi Finnish "
    "fo Faroese fr French ga Irish gl Galician ha Hausa hr Croatian ht Haitian hu Hungarian "
    "id Indonesian ig Igbo is Icelandic it Italian jv Javanese ku Kurdish la Latin "
    "lb Luxembourgish lt Lithuanian lv Latvian mg Malagasy ms Malay mt Maltese nl Dutch "
    "no Norwegian om Oromo pl Polish pt Portuguese qu Quechua ro Romanian rw Kinyarwanda "
    "sk Slovak sl Slovenian sn Shona so Somali sq Albanian sv Swedish sw Swahili tk Turkmen "
    "tl Tagalog tr Turkish vi Vietnamese xh Xhosa yo Yoruba zu Zulu",
    "CYRILLIC": "ba Bashkir be Belarusian bg Bulgarian kk Kazakh ky Kyrgyz mk Macedonian "
    "mn Mongolian ru Russian tg Tajik tt Tatar uk Ukrainian",
    "CYRILLIC LATIN": "sr Serbian uz Uzbek",
    "ARABIC": "ar Arabic fa Persian ps Pashto ug Uyghur ur Urdu",
    "DEVANAGARI": "hi Hindi mr Marathi ne Nepali",
    "CJK": "zh Chinese",
    "CJK HIRAGANA KATAKANA": "ja Japanese",
    "HANGUL": "ko Korean",
    "ARMENIAN": "hy Armenian",
    "BENGALI": "bn Bengali",
    "ETHIOPIC": "am Amharic",
    "GEORGIAN": "ka Georgian",
    "GREEK": "el Greek",
    "GUJARATI": "gu Gujarati",
    "GURMUKHI": "pa Punjabi",
    "HEBREW": "he Hebrew",
    "KANNADA": "kn Kannada",
    "MALAYALAM": "ml Malayalam",
    "SINHALA": "si Sinhala",
    "TAMIL": "ta Tamil",
    "TELUGU": "te Telugu",
    "THAI": "th Thai",
}

NAMES: dict[str, str] = {}
_SCRIPTS: dict[str, tuple[str, ...]] = {}
for _scripts, _listed in _BY_SCRIPT.items():
    for _code, _name in zip(_listed.split()[::2], _listed.split()[1::2], strict=True):
        NAMES[_code], _SCRIPTS[_code] = _name, tuple(_scripts.split())


def language_code(given: str) -> str:
    """Give the code of a language that a user has named by its code or in English."""
    # YAML reads the code of Norwegian as false.
    wanted = "no" if given == "False" else given.strip().casefold()
    for code, name in NAMES.items():
        if wanted in (code, name.casefold()):
            return code
    raise UserError(
        f"There is no language {given!r}. Give `language` an English name, or one of: "
        f"{', '.join(sorted(NAMES))}."
    )


def is_letter_of(language: str, letter: str) -> bool:
    return unicodedata.name(letter, "").startswith(_SCRIPTS[language])
