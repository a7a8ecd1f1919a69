import pytest

from witbench.harness.ratings.collecting.dialogue import in_lines


@pytest.mark.parametrize(
    "text",
    [
        "Кот — врачу:\n— Я жив? — спросил он.\n— На сколько жизней?\n— 9.",
        "- Алло, это чайная?\n- Нет…\n- «Жаль».",
        "— Tu dors ?\n— Évidemment !",
        "« Tu dors ? »\n« Oui. »",
        "—Hola.\n—¿Duermes?",
        'A cat sat down.\nVet: Open wide.\nOld cat: "No."\nVet: Please?',
        '"Is it far?"\n"Only on foot."',
        "Жизнь — Театр, а чай — напиток.",
        "Note: it fell to 3. -5 was next - a well-known low.",
        'He said "go" "now" and left.',
        "A cat who was fond of his tea,\nOnce drank it from seven to three.\nHe said with a sigh,\n"
        '"I am no longer dry,"\nAnd floated away to the sea.',
        "Кот решил писать стихи,\nСел за стол с утра.\nРифмы вышли неплохи,\nЖаль, что спать пора.",
        "We met Ann, Bob, Cy and Di. They left at once. Nobody knows why.",
        "When I got home, I fed the cat. When it was fed, I fed it again.",
        "",
    ],
)
def test_a_text_gets_the_same_lines_however_it_was_broken(text):
    forms = [text, text.replace("\n", " "), text.replace(" ", "\r\n\n")]
    assert [in_lines(form) for form in forms] == [text] * 3
