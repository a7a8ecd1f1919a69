"""The papers' bases as the hub lays out their files, with tiny weights and vocabularies."""

import json
import shutil

import pytest
import sentencepiece
import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, decoders, models, normalizers, processors
from transformers import T5Config

from witbench.harness.data.puns import select_puns
from witbench.harness.models.checkpoints import find_checkpoint
from witbench.harness.models.tokenizers import read_tokenizer
from witbench.scorers.encoders import rankgen_t5
from witbench.systems.engine.loading import load_model, load_tokenizer

CPU = torch.device("cpu")
T5_TOKENS = {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
TEXT = "Why did the scarecrow win an award?"


def write_json(folder, **files):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))


@pytest.fixture
def unigram(starter_rows):
    def train(path, **options):
        with path.open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(f"{r['setup']} {r['punchline']}" for r in starter_rows),
                model_writer=file,
                vocab_size=700,
                byte_fallback=True,
                num_threads=1,
                minloglevel=2,
                **options,
            )
        return sentencepiece.SentencePieceProcessor(str(path))

    return train


@pytest.mark.parametrize("architecture", ["mt5", "t5"])
def test_a_translator_keeps_its_tokens_and_its_own_output_layer(
    home, tiny_seq2seq, unigram, witbench, write_csv, architecture
):
    """mT5 and T5 1.1 have pickled weights, an untied output layer and no tokenizer.json."""
    folder, model = home / "checkpoints" / "base", tiny_seq2seq(architecture, 702)
    folder.mkdir(parents=True)
    pieces = unigram(folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    head = torch.randn_like(model.lm_head.weight)
    torch.save(model.state_dict() | {"lm_head.weight": head}, folder / "pytorch_model.bin")
    config = model.config.to_dict() | {
        "tie_word_embeddings": False,
        "tokenizer_class": "T5Tokenizer",
    }
    config.pop("scale_decoder_outputs", None)
    own = T5_TOKENS | {"extra_ids": 0, "tokenizer_file": None, "special_tokens_map_file": "/gone"}
    write_json(folder, config=config, tokenizer_config=own, special_tokens_map=T5_TOKENS)
    base = find_checkpoint("base")
    assert load_tokenizer(base)(TEXT).input_ids == [*pieces.encode(TEXT), 1]

    puns = select_puns("starter-train", None, "fr").puns[:30]
    data = write_csv([{"en": pun.source, "fr": pun.references[0]} for pun in puns])
    options = ["--set=max_steps=1", "--set=learning_rate=1e-9", "--name=tuned", "--data", data]
    status, _, errors = witbench("train", "mt5-direct", "--base=base", *options)
    assert status == 0, errors
    tuned = find_checkpoint("tuned")
    before, after = (load_model(one, CPU, torch.float32) for one in (base, tuned))
    assert len(after.lm_head.weight) > 702
    ids = torch.tensor([pieces.encode(TEXT)])
    torch.testing.assert_close(
        *(m(ids, decoder_input_ids=ids).logits[..., :700] for m in (before, after)),
        atol=1e-3,
        rtol=1e-3,
    )
    tokenizer = load_tokenizer(tuned)
    assert tokenizer.decode(tokenizer("Le cœur.").input_ids, skip_special_tokens=True) == "Le cœur."


def test_rankgen_reads_the_tokenizer_of_t5_1_1(home, t5_tokenizer, monkeypatch):
    """That repository has only the SentencePiece file, which is the one that t5-small has."""
    shutil.copyfile(hf_hub_download("google-t5/t5-small", "spiece.model"), home / "spiece.model")
    config = T5Config(d_model=8, d_kv=4, d_ff=16, num_layers=1, num_heads=2)
    config.save_pretrained(home)
    named = T5_TOKENS | {"additional_special_tokens": [f"<extra_id_{n}>" for n in range(100)]}
    write_json(home, tokenizer_config=named | {"extra_ids": 100}, special_tokens_map=named)
    rankgen_t5.T5EncoderWithProjection(config).save_pretrained(home / "rankgen")
    monkeypatch.setattr(rankgen_t5, "TOKENIZER", str(home))
    _, tokenizer = rankgen_t5.load_rankgen(home / "rankgen", CPU)
    assert tokenizer(f"pre {TEXT}").input_ids == t5_tokenizer(f"pre {TEXT}").input_ids


@pytest.mark.parametrize("has_json", [True, False])
def test_a_unigram_vocabulary_under_llamas_class_is_read_in_words(
    home, tiny_model, unigram, has_json
):
    """RuAdapt replaces LLaMA's BPE vocabulary with a Unigram one, and keeps the class."""
    tiny_model("llama").config.save_pretrained(home)
    pieces = unigram(home / "tokenizer.model", normalization_rule_name="identity")
    named = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    own = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, "add_eos_token": False}
    write_json(home, tokenizer_config=named | own, special_tokens_map=named)
    if has_json:
        scored = [(pieces.id_to_piece(n), pieces.get_score(n)) for n in range(len(pieces))]
        core = Tokenizer(models.Unigram(scored, 0, True))
        core.add_special_tokens(["<unk>", "<s>", "</s>"])
        core.normalizer = normalizers.Sequence(
            [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        )
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
        core.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1)])
        core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
        core.save(str(home / "tokenizer.json"))
    read_tokenizer(home).save_pretrained(home / "saved")
    for tokenizer in map(read_tokenizer, (home, home / "saved")):
        for text in (TEXT, "the чайник"):
            assert tokenizer(text).input_ids == [1, *pieces.encode(text)]
            assert tokenizer.decode(tokenizer(text).input_ids, skip_special_tokens=True) == text
