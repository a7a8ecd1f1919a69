"""The engine's peers, each at its best settings. A peer gives the tokens for each prompt."""

import json
import os
import tempfile
from pathlib import Path

import ctranslate2
import torch
from timing import SelfTimed, program

from witbench.systems.engine.loading import load_model, load_tokenizer

GENERATE_BATCH, T5_GENERATE_BATCH, CTRANSLATE2_BATCH = 128, 32, 64


def generate(checkpoint, device, dtype):
    """Load a model for transformers' `generate`. Prompts are sorted by length, to spare padding."""
    model, end = load_model(checkpoint, device, dtype), load_tokenizer(checkpoint).eos_token_id
    is_seq2seq = model.config.is_encoder_decoder
    size = T5_GENERATE_BATCH if is_seq2seq else GENERATE_BATCH

    def run(prompts, decoding):
        order, found = sorted(range(len(prompts)), key=lambda n: len(prompts[n])), {}
        sampling = {"do_sample": True, "temperature": 1.0, "top_k": 0, "top_p": decoding.top_p}
        for start in range(0, len(order), size):
            batch = [prompts[n] for n in order[start : start + size]]
            width = len(batch[-1])
            ids = [[end] * (width - len(prompt)) + list(prompt) for prompt in batch]
            mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in batch]
            rows = model.generate(
                torch.tensor(ids, device=device),
                attention_mask=torch.tensor(mask, device=device),
                max_new_tokens=decoding.max_new_tokens,
                pad_token_id=end,
                **(sampling if decoding.temperature else {}),
            )[:, 1 if is_seq2seq else width :].tolist()
            for n, row in zip(order[start:], rows, strict=False):
                found[n] = row[: row.index(end) + 1] if end in row else row
        return [found[n] for n in range(len(prompts))]

    return run


def ctranslate(checkpoint, device, compute_type):
    """Convert a model for CTranslate2, which is fastest with a one-thread worker on each core."""
    tokenizer = load_tokenizer(checkpoint)
    is_seq2seq = checkpoint.config.get("is_encoder_decoder")
    workers = torch.get_num_threads() if device.type == "cpu" else 1
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(str(checkpoint.folder))
        converter.convert(folder, force=True)
        engine = (ctranslate2.Translator if is_seq2seq else ctranslate2.Generator)(
            folder, device.type, compute_type=compute_type, inter_threads=workers, intra_threads=1
        )

    def run(prompts, decoding):
        texts = [tokenizer.convert_ids_to_tokens(list(prompt)) for prompt in prompts]
        # Every worker gets a batch, however few the prompts are.
        size = min(CTRANSLATE2_BATCH, -(-len(texts) // workers))
        settings = {"beam_size": 1, "max_batch_size": size, "return_end_token": True}
        if decoding.temperature:
            settings |= {"sampling_topk": 0, "sampling_topp": decoding.top_p}
        if is_seq2seq:
            done = engine.translate_batch(
                texts, max_decoding_length=decoding.max_new_tokens, **settings
            )
            return [each.hypotheses[0] for each in done]
        shared = min(len(os.path.commonprefix(texts)), min(map(len, texts)) - 1)  # noqa: RUF071
        done = engine.generate_batch(
            [text[shared:] for text in texts],
            static_prompt=texts[0][:shared] or None,
            max_length=decoding.max_new_tokens,
            include_prompt_in_result=False,
            end_token=tokenizer.eos_token,
            **settings,
        )
        return [each.sequences_ids[0] for each in done]

    return run


def time_vllm(vllm, checkpoint, dtype_name, prompts, decoding):
    with tempfile.NamedTemporaryFile("w+") as file:
        job = [str(checkpoint.folder), dtype_name, prompts, decoding.max_new_tokens]
        Path(file.name).write_text(json.dumps(job))
        program(vllm.with_name("python"), "-P", Path(__file__).with_name("vllm_peer.py"), file.name)
        return SelfTimed(*json.loads(Path(file.name).read_text()))
