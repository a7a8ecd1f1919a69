"""Decoding on a vLLM server. Only tokens travel, so prompts and endings are the built-in ones."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from witbench.harness.errors import UserError
from witbench.harness.models.checkpoints import Checkpoint
from witbench.systems.engine.engine import end_tokens
from witbench.systems.engine.loading import load_tokenizer, load_without_weights
from witbench.systems.engine.rows import BatchRow, Writer
from witbench.systems.engine.settings import TOO_LONG, Completion, Decoding, Request
from witbench.systems.engine.vllm_client import ServedAdapter, Server


class VllmEngine:
    is_seq2seq = False

    def __init__(self, checkpoint: Checkpoint, connect: Callable[[int], Server], rows: int) -> None:
        """`connect` gives the server, from the model's number of parameters."""
        model, self.tokenizer = load_without_weights(checkpoint), load_tokenizer(checkpoint)
        self.config, self._max_rows = model.config.get_text_config(), rows
        self._server = server = connect(model.num_parameters())
        card = server.card_of(checkpoint.root)
        self._adapter = ServedAdapter(server, checkpoint) if checkpoint.base else None
        self._model = self._adapter.name if self._adapter else card["id"]
        self._end_tokens = end_tokens(model, self.tokenizer)
        self._context_length = min(
            getattr(self.config, "max_position_embeddings", sys.maxsize),
            card.get("max_model_len") or sys.maxsize,
        )

    def generate(self, requests: Sequence[Request], decoding: Decoding) -> list[Completion]:
        if reason := decoding.beyond_vllm:
            raise UserError(f"vLLM cannot decode so: {reason}. Use `-M engine=builtin`.")
        context = min(self._context_length, decoding.max_length or sys.maxsize)
        writer = Writer(self.tokenizer, self._end_tokens, context, decoding)
        rows = [BatchRow(request) for request in requests]
        fitting = [row for row in rows if len(row.request.prompt) < context]
        # A request has one seed, so each row is a request. The server does the batching.
        with ThreadPoolExecutor(self._max_rows) as pool:
            written = list(pool.map(lambda row: self._tokens(row.request, writer), fitting))
        for row, tokens in zip(fitting, written, strict=True):
            # Stop strings are applied here, since vLLM would look for them in a text of its own.
            if not writer.append_until_complete(row, tokens):
                raise UserError(
                    f"The server at {self._server.url} broke off after {len(tokens)} tokens. Start "
                    "it with `--generation-config vllm`, and read its log."
                )
        return [row.completion or TOO_LONG for row in rows]

    def _tokens(self, request: Request, writer: Writer) -> list[int]:
        decoding = writer.decoding
        room = min(decoding.max_new_tokens, writer.context_length - len(request.prompt))
        # The server fills in whatever is left out, from the model's generation_config.json.
        body = {
            "model": self._model,
            "prompt": request.prompt,
            "seed": request.seed,
            "max_tokens": room,
            "min_tokens": min(decoding.min_new_tokens, room),
            **decoding.model_dump(include={"temperature", "top_k", "top_p", "repetition_penalty"}),
            **dict.fromkeys(("min_p", "presence_penalty", "frequency_penalty"), 0),
            "watermarking": False,
            "ignore_eos": True,
            "stop_token_ids": writer.end_tokens,
            "return_token_ids": True,
            **({"allowed_token_ids": decoding.allowed_tokens} if decoding.allowed_tokens else {}),
        }
        choice = self._server.ask("/v1/completions", "choices", body)[0]
        if choice.get("prompt_token_ids") != list(request.prompt):
            raise UserError(
                f"The server at {self._server.url} does not confirm the prompt's tokens. Use a "
                "newer vLLM, with no proxy that rewrites its requests."
            )
        return list(choice["token_ids"])
