import pytest

from witbench.harness.data.corpora import starter_file
from witbench.harness.data.scraped import cleaned, cleaned_parts, split_with_care
from witbench.harness.tables import read_table


@pytest.mark.parametrize(
    ("text", "divided"),
    [
        ("Why so wet? &gt;Rain &amp;amp; hail.&#x200B;", "Why so wet?|Rain & hail."),
        ("I left AT&T; at last, and wept.", "I left AT&T at last,|and wept."),
        ("Q: Why nap? A: It was late. Very late.", "Why nap?|It was late. Very late."),
        ("q. name a fish. a. cod. or two.", "name a fish.|cod. or two."),
        ("Nap joke Q: Why nap? A: Naps.", "Why nap?|Naps."),
        ("Decaf has its place. (The bin.)", "Decaf has its place.|(The bin.)"),
        ('"Need a ride? " Me, to a snail', '"Need a ride? "|Me, to a snail'),
        ("What comes first? A. Then B.", "What comes first?|A. Then B."),
        ("My lamp quit. Burnout.\n\nEDIT 2: Thanks! Wow.", "My lamp quit.|Burnout."),
        ("[OC] Why nap? Naps (edit: typo)", "Why nap?|Naps"),
        ("One word to edit: this one.", "One word to edit:|this one."),
        ("Why nap? Naps. Credit: my son", "Why nap?|Naps."),
        ("Cats can fly. Source: my cat", "Cats can fly.|Source: my cat"),
        ("My spoon swims. It stirs. #kitchen #pun", "My spoon swims.|It stirs."),
        ("What do tags eat? #browns", "What do tags eat?|#browns"),
        ("We are proud. We are #1", "We are proud.|We are #1"),
        ("<p>My oak left.<br>It had a <i>trunk</i>.</p>", "My oak left.|It had a trunk."),
        ("My oak left. It packed. https://a.invalid/x?y=1", "My oak left.|It packed."),
        (
            "I saw www.a.invalid/x?y=1 today, and wept.",
            "I saw www.a.invalid/x?y=1 today,|and wept.",
        ),
        ('A sock says, "Oh no! A shoe!"', 'A sock says,|"Oh no! A shoe!"'),
        ("A sock asks: 'Is it far? I'm worn.'", "A sock asks:|'Is it far? I'm worn.'"),
        ('He asked, "Is it far?" It was.', 'He asked, "Is it far?"|It was.'),
        ('"I sold my clock. Time flew."', "I sold my clock.|Time flew."),
        ('I have a 6" nail. It is 5" now.', 'I have a 6" nail.|It is 5" now.'),
        (
            "I sold my clock. Time flew. (True. Sadly.)",
            "I sold my clock.|Time flew. (True. Sadly.)",
        ),
        ("I climbed it, and Mt. Doom sulked.", "I climbed it,|and Mt. Doom sulked."),
        ("I sold my clock\nTime flew. I wept.", "I sold my clock|Time flew. I wept."),
    ],
)
def test_a_scraped_joke_is_cleaned_and_divided(text, divided):
    assert "|".join(split_with_care(cleaned(text))) == divided
    assert cleaned(cleaned(text)) == cleaned(text)


@pytest.mark.parametrize(
    "text", ["Who is in? A: Me. B: Not me.", "R&notes; x > y", "HTML needs a <br>", "Ты кто?\n- Я."]
)
def test_what_only_looks_like_residue_stays(text):
    assert cleaned(text) == text


def test_given_parts_lose_their_labels():
    assert cleaned_parts("Q: Why nap?", "A: Cats &amp; dogs. Edit: typo") == (
        "Why nap?",
        "Cats & dogs.",
    )
    assert cleaned_parts("What comes first?", "A. Then B.")[1] == "A. Then B."


def test_cleaning_leaves_the_starter_sets_as_they_are():
    for row in read_table(starter_file("punchline.csv"), ("setup",)).rows:
        assert cleaned_parts(row["setup"], row["punchline"]) == (row["setup"], row["punchline"])
    for row in read_table(starter_file("topical_ru.csv"), ("text",)).rows:
        assert cleaned(row["text"]) == row["text"]
