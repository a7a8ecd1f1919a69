"""The public corpora: where each file comes from, and proof that it is the pinned one."""

from dataclasses import dataclass, replace
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.items import Kind

_GITHUB = "https://raw.githubusercontent.com"
_CLEANCOMEDY = f"{_GITHUB}/gorovuha/CleanComedy/251588d5dda625966b1fd51a84e40d9404637491"
_COLBERT = (
    f"{_GITHUB}/Moradnejad/ColBERT-Using-BERT-Sentence-Embedding-for-Humor-Detection"
    "/1cb05ec1476e0fb21f1a624957dbc49b8388fc23"
)
_REDDIT_HUMOR = f"{_GITHUB}/orionw/RedditHumorDetection/09c86e22adc48d0d87962fea8f6311e5dadc1eb3"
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
    kind: Kind | None = Kind.CONTINUATION
    """It is None for a corpus that only the joke model learns from."""
    language: str = "en"
    siblings: tuple[tuple[str, str], ...] = ()
    """The names and checksums of further files, in the same folder here and at the source."""

    @property
    def path(self) -> Path:
        return workspace.corpora() / self.file

    @property
    def parts(self) -> list["Corpus"]:
        """Each of its files, described as a corpus of its own."""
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
        ),
        Corpus(
            name="puns",
            about="Pun of the Day: English puns and plain sentences, without punctuation",
            credit="Yang, Lavie, Dyer and Hovy, as shared by Weller and Seppi, MIT",
            file="puns/puns_pos_neg_data.csv",
            url=f"{_REDDIT_HUMOR}/full_datasets/puns/puns_pos_neg_data.csv",
            checksum="sha256:9ff9767a0269bc86f5a96d4607373c3c265561df192cb84256b2f5f043832b5d",
            kind=Kind.WHOLE_JOKE,
        ),
        Corpus(
            name="shortjokes",
            about="Unfiltered English jokes, and as many news sentences",
            credit="Short Jokes (Moudgil), DbCL 1.0, as shared by Weller and Seppi",
            file="shortjokes/train.tsv",
            url=f"{_REDDIT_HUMOR}/data/short_jokes/train.tsv",
            checksum="git:beb836715ba732547a805fdb1dad9b6ce2d78ff6",
            kind=Kind.WHOLE_JOKE,
            siblings=(("dev.tsv", "git:0443953d350df8f50533f50def313ec6b1898be4"),),
        ),
        Corpus(
            name="cleancomedy-ru",
            about="40,926 filtered Russian jokes",
            credit="CleanComedy, CC BY 4.0",
            file="cleancomedy/clean_comedy_ru.csv",
            url=f"{_CLEANCOMEDY}/russian/clean_comedy_ru.csv",
            checksum="git:660ed190cdc844dcfb21962ee6063fba9d899a1e",
            kind=Kind.TOPICAL_JOKE,
            language="ru",
        ),
        Corpus(
            name="cleancomedy-gold-ru",
            about="1,000 Russian jokes rated by people; all test data",
            credit="CleanComedy, CC BY 4.0",
            file="cleancomedy/clean_comedy_gold_ru.csv",
            url=f"{_CLEANCOMEDY}/russian/clean_comedy_gold_ru.csv",
            checksum="sha256:543d4968060b9fdcf43bb315f66b7811f956a4d80f6c7cf3479c476e9fcee5ea",
            all_test=True,
            kind=Kind.TOPICAL_JOKE,
            language="ru",
        ),
        Corpus(
            name="fun",
            about="1,877 Russian texts that people marked as jokes or not",
            credit="FUN (Blinov, Bolotova-Baranova, Braslavski), MIT",
            file="fun/assessed.json",
            url=f"{_GITHUB}/computational-humor/humor-recognition"
            "/5dee0af5514eba81cde1247d7a2d13443b88dba5/data/FUN-dataset/assessed.json",
            checksum="sha256:61724d3151448bb53609963fae1873aeb506b03b3bf6866e29d3d25ffee6a36d",
            kind=Kind.TOPICAL_JOKE,
            language="ru",
        ),
        Corpus(
            name="koziev",
            about="87,720 unfiltered Russian jokes, all dialogues",
            credit="Ilya Koziev's NLP_Datasets, CC0",
            file="koziev/extract_dialogues_from_anekdots.tar.xz",
            url=f"{_GITHUB}/Koziev/NLP_Datasets/85d7cbdf41d8b62bbd385aaab2920bc9c4b4f63f"
            "/Conversations/Data/extract_dialogues_from_anekdots.tar.xz",
            checksum="sha256:6733d10a40740696ae493d29d2494e7b884e736874fee3c6e3c8c4c467c1b22b",
            kind=Kind.TOPICAL_JOKE,
            language="ru",
        ),
        Corpus(
            name="ukp",
            about="4,030 short English texts, mostly puns, scored by people for funniness",
            credit="Simpson, Do Dinh, Miller and Gurevych (UKP Lab), CC BY 4.0",
            file="ukp/item_scores.txt",
            url=f"{_GITHUB}/UKPLab/acl2019-GPPL-humour-metaphor"
            "/5f2a432c4db5191467a3315220b78c926f66f6b3/data/pl-humor-full/item_scores.txt",
            checksum="sha256:bef43160190d80923a6c56ee8811eb2597e022125e8e3c8c49a981710aa2d825",
            kind=None,
        ),
        Corpus(
            name="ecare",
            about="14,900 plain English causes with their effects",
            credit="e-CARE (Du, Ding, Xiong, Liu and Qin), MIT",
            file="ecare/train.jsonl",
            url=f"{_GITHUB}/Waste-Wood/e-CARE"
            "/c3b52648adcc919303a297a377811e24d703e197/dataset/Causal_Reasoning/train.jsonl",
            checksum="sha256:540f828fe640f0bbef0e16c47a933b65625f49f20aef8a45884a836eb9c034c3",
            kind=None,
        ),
        Corpus(
            name="semeval2017",
            about="2,396 English puns with their pun word and both senses",
            credit="SemEval-2017 Task 7 (Miller, Hempelmann, Gurevych), partly CC BY-NC",
            file="semeval2017/subtask3-homographic-test.xml",
            url=f"{_SEMEVAL}/subtask3-homographic-test.xml",
            checksum="sha256:81c1c31897c8173b8d953d83c1708915d8be9e0f0122436fffaabe00710500ff",
            kind=Kind.TRANSLATION,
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


def corpora_for(kind: Kind) -> dict[str, Corpus]:
    """List the corpora of a kind. Jokes with a set-up and a punchline are whole jokes too."""
    kinds = (kind, Kind.CONTINUATION) if kind is Kind.WHOLE_JOKE else (kind,)
    return {name: corpus for name, corpus in CORPORA.items() if corpus.kind in kinds}
