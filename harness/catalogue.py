"""The public corpora: where each file comes from, and proof that it is the pinned one."""

import hashlib
import io
from dataclasses import dataclass, replace
from pathlib import Path

import pooch

from witbench.harness import workspace
from witbench.harness.errors import UserError

_GITHUB = "https://raw.githubusercontent.com"
_CLEANCOMEDY = f"{_GITHUB}/gorovuha/CleanComedy/251588d5dda625966b1fd51a84e40d9404637491"
_COLBERT = (
    f"{_GITHUB}/Moradnejad/ColBERT-Using-BERT-Sentence-Embedding-for-Humor-Detection"
    "/1cb05ec1476e0fb21f1a624957dbc49b8388fc23"
)
_SEMEVAL = (
    f"{_GITHUB}/hhexiy/pungen/db733d26a366caa8df0eb14b09f509ca446ec32b"
    "/data/semeval2017_task7/data/test"
)


@dataclass(frozen=True)
class Corpus:
    name: str
    about: str
    credit: str
    file: str
    url: str
    checksum: str
    """`sha256:HEX`, or `git:HEX` for the file's git blob id."""
    all_test: bool = False
    joke_flag: str | None = None
    """In a corpus that mixes jokes with other text, the column that is `True` for a joke."""
    task: str = "punchline"
    siblings: tuple[tuple[str, str], ...] = ()
    """The names and checksums of further files, in the same folder here and at the source."""

    @property
    def path(self) -> Path:
        return workspace.corpora() / self.file

    @property
    def parts(self) -> list["Corpus"]:
        """A corpus of one file for each of this one's."""
        folder, source = self.file.rpartition("/")[0], self.url.rpartition("/")[0]
        return [self] + [
            replace(self, file=f"{folder}/{name}", url=f"{source}/{name}", checksum=checksum)
            for name, checksum in self.siblings
        ]

    @property
    def is_here(self) -> bool:
        return all(part.path.exists() for part in self.parts)


CORPORA = {
    corpus.name: corpus
    for corpus in (
        Corpus(
            name="cleancomedy",
            about="44,481 filtered English jokes",
            credit="CleanComedy, CC BY 4.0",
            file="cleancomedy/clean_comedy_en.csv",
            url=f"{_CLEANCOMEDY}/english/clean_comedy_en.csv",
            checksum="git:038135e79826ef20e2388798c28c9961a49adc6c",
        ),
        Corpus(
            name="cleancomedy-gold",
            about="1,000 English jokes rated by people; all test data",
            credit="CleanComedy, CC BY 4.0",
            file="cleancomedy/clean_comedy_gold_en.csv",
            url=f"{_CLEANCOMEDY}/english/clean_comedy_gold_en.csv",
            checksum="sha256:dfb8071dadc5d01034a92f444022414e87745838fbdf08777eec40d02ac355c9",
            all_test=True,
        ),
        Corpus(
            name="colbert",
            about="20,082 unfiltered English jokes and 19,918 headlines",
            credit="ColBERT humour data (Annamoradnejad), MIT",
            file="colbert/dev.csv",
            url=f"{_COLBERT}/Data/dev.csv",
            checksum="sha256:abe1435643d449c5ee6fe5ca3b18e0137bdf923330564deadc1102b4e56a20c0",
            joke_flag="humor",
        ),
        Corpus(
            name="semeval2017",
            about="2,396 English puns with their pun word and both senses",
            credit="SemEval-2017 Task 7 (Miller, Hempelmann, Gurevych), partly CC BY-NC",
            file="semeval2017/subtask3-homographic-test.xml",
            url=f"{_SEMEVAL}/subtask3-homographic-test.xml",
            checksum="sha256:81c1c31897c8173b8d953d83c1708915d8be9e0f0122436fffaabe00710500ff",
            task="wordplay",
            siblings=(
                (
                    "subtask3-homographic-test.gold",
                    "sha256:e48d9e18ba923e4e1302272dc9e4b752c5dc447ecd2324ccecb69c018256aebe",
                ),
                (
                    "subtask3-heterographic-test.xml",
                    "sha256:52b783729a035dbba83cc5c330c5f03abd571c19546bbe12b1dbaeb36e2d7b93",
                ),
                (
                    "subtask3-heterographic-test.gold",
                    "sha256:97d503251d3c74326bc5de0f8c56e3a46cdf2eec2965393e16e96b20297af4b2",
                ),
            ),
        ),
    )
}


def find_corpus(name: str) -> Corpus:
    if name not in CORPORA:
        raise UserError(f"There is no corpus {name!r}. Choose from: {', '.join(CORPORA)}.")
    return CORPORA[name]


def corpora_for(task: str) -> dict[str, Corpus]:
    return {name: corpus for name, corpus in CORPORA.items() if corpus.task == task}


def fetch(corpus: Corpus) -> Path:
    """The corpus's first file. Each is downloaded if it is missing, and checked either way."""
    for part in corpus.parts:
        if not part.path.exists():
            _download(part)
        elif not _is_pinned(part.path.read_bytes(), part.checksum):
            raise UserError(
                f"{part.path} is not the pinned {corpus.name} file. Move it away and run "
                f"`witbench data fetch {corpus.name}`, or pass it by path as your own data."
            )
    return corpus.path


def _download(corpus: Corpus) -> None:
    content = io.BytesIO()
    try:
        pooch.HTTPDownloader(timeout=30)(corpus.url, content, None)
    except OSError as error:
        raise UserError(
            f"Could not download {corpus.name} ({type(error).__name__}). "
            f"Save {corpus.url} as {corpus.path} and try again."
        ) from None
    if not _is_pinned(content.getvalue(), corpus.checksum):
        raise UserError(f"{corpus.url} did not match its checksum, and was not kept. Try again.")
    workspace.write_atomically(corpus.path, content.getvalue())


def _is_pinned(content: bytes, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    if kind == "git":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected
