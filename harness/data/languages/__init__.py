"""Languages. This file has those that puns can be translated into, and `names` all the others."""

from dataclasses import dataclass

from witbench.harness.errors import UserError


@dataclass(frozen=True)
class Language:
    name: str
    lower_case: str
    """Its letters and marks beyond ASCII."""

    @property
    def letters(self) -> str:
        capitals = [letter.upper() for letter in self.lower_case if letter.upper()[1:] == ""]
        return "".join(dict.fromkeys([*self.lower_case, *capitals]))


LANGUAGES = {
    "fr": Language("French", "àâæçéèêëîïôœùûüÿ«»’"),
    "es": Language("Spanish", "áéíñóúü¿¡«»"),
    "pt": Language("Portuguese", "áàâãçéêíóôõú«»"),
    "it": Language("Italian", "àèéìòù«»’"),
    "de": Language("German", "äöüß„“"),
    "nl": Language("Dutch", "áéèëíïóöúü"),
    "pl": Language("Polish", "ąćęłńóśźż„”"),
    "ro": Language("Romanian", "ăâîșț„”"),
    "ru": Language("Russian", "абвгдеёжзийклмнопрстуфхцчшщъыьэюя«»—"),
}


def find_language(code: str) -> Language:
    if code not in LANGUAGES:
        raise UserError(f"There is no language {code!r}. Choose from: {', '.join(LANGUAGES)}.")
    return LANGUAGES[code]
