"""`score` on 1,000 lines against its model alone. The goal is 0.83 of its speed, or more."""

from timing import main

from witbench.harness import score
from witbench.harness.data.corpora import select_jokes
from witbench.scorers.checks import freshness
from witbench.scorers.joke_model import find_joke_model
from witbench.scorers.joke_model.network import shared_network


def punchlines(scaled):
    """With all of the task's scorers, and every check of form."""
    jokes = select_jokes("colbert", "train").jokes[: scaled(1000)]
    return _contenders([joke.punchline for joke in jokes], [joke.setup for joke in jokes])


def whole_jokes(scaled):
    """Without `identifier_rate`, which runs a model of its own."""
    jokes = select_jokes("colbert", "train").jokes[: scaled(1000)]
    scorers = "wit,success,recited,copying,diversity"
    return _contenders([joke.text for joke in jokes], None, scorers)


def _contenders(outputs, prompts, scorers=None):
    """The model is loaded for both, and gets the same batches. Nothing is remembered in between."""
    model = find_joke_model(None, "en")
    network = shared_network(model)
    pairs = list(zip(prompts or [""] * len(outputs), outputs, strict=True))
    score(["This loads the word lists and the identifier of languages."], scorers=scorers)

    def ours():
        network._known.clear()
        freshness._refilled.cache_clear()
        return len(score(outputs, prompts, scorers=scorers))

    def alone():
        network._known.clear()
        return len(network.read(pairs))

    return "lines", {"witbench": ours, "its model alone": alone}


if __name__ == "__main__":
    main(__doc__, {row.__name__: row for row in (punchlines, whole_jokes)})
