"""What decodes for `local/`: the built-in engine, or vLLM, started here or at a URL."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from witbench.harness.models import spare
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.terminal import tell
from witbench.systems.engine.settings import ENGINE_VERSION
from witbench.systems.engine.vllm_client import Server
from witbench.systems.engine.vllm_process import Installation, StartedServer

if TYPE_CHECKING:
    import torch

    from witbench.systems.engine.engine import Engine
    from witbench.systems.engine.vllm_engine import VllmEngine

LORA_RANKS = (64, 128, 256, 512)
"""A server is started for the least that will do, so that adapters of common ranks share it."""


@dataclass(frozen=True)
class BuiltIn:
    device: "torch.device"
    dtype: "torch.dtype"

    @property
    def identity(self) -> list[Any]:
        return [ENGINE_VERSION, version("transformers"), self.device.type, str(self.dtype)]

    @property
    def about(self) -> dict[str, str]:
        return {"engine": "builtin", "dtype": str(self.dtype).removeprefix("torch.")}

    def engine(self, checkpoint: Checkpoint, max_rows: int) -> "Engine":
        from witbench.systems.engine.engine import Engine
        from witbench.systems.engine.loading import load_sharing_base, load_tokenizer

        tokenizer = load_tokenizer(checkpoint)
        model = load_sharing_base(checkpoint, self.device, self.dtype)
        return Engine(model, tokenizer, max_rows=max_rows)


@dataclass(frozen=True)
class VllmAtUrl:
    server: Server
    model: Checkpoint

    @cached_property
    def _reported(self) -> list[Any]:
        return self.server.identity(self.model)

    @property
    def identity(self) -> list[Any]:
        return [ENGINE_VERSION, version("transformers"), "vllm", *self._reported]

    @property
    def about(self) -> dict[str, str]:
        return {"engine": f"vllm {self._reported[0]}"}

    def engine(self, checkpoint: Checkpoint, max_rows: int) -> "VllmEngine":
        from witbench.systems.engine.loading import load_outline, load_tokenizer
        from witbench.systems.engine.vllm_engine import VllmEngine

        spare.let_go()
        outline, tokenizer = load_outline(checkpoint), load_tokenizer(checkpoint)
        return VllmEngine(self.server, checkpoint, outline, tokenizer, max_rows)


@dataclass(frozen=True)
class StartedVllm:
    vllm: Installation
    here: BuiltIn
    arguments: tuple[str, ...]

    @property
    def identity(self) -> list[Any]:
        return [*self.here.identity, "vllm", self.vllm.version, self.arguments]

    @property
    def about(self) -> dict[str, str]:
        return self.here.about | {"engine": f"vllm {self.vllm.version}"}

    def engine(self, checkpoint: Checkpoint, max_rows: int) -> "VllmEngine":
        from witbench.systems.engine.loading import load_outline, load_tokenizer
        from witbench.systems.engine.vllm_engine import VllmEngine

        outline, tokenizer = load_outline(checkpoint), load_tokenizer(checkpoint)
        flags = ["--dtype", self.about["dtype"], "--generation-config", "vllm"]
        flags += ["--max-model-len", "auto"]
        if checkpoint.base:
            rank = min(rank for rank in LORA_RANKS if rank >= checkpoint.config["r"])
            flags += ["--enable-lora", "--max-lora-rank", str(rank)]

        def start() -> StartedServer:
            tell(f"Starting vLLM {self.vllm.version} on {checkpoint.root.name}.")
            # The last of a repeated flag counts, so the user's come last.
            arguments = [*flags, *self._memory_flags(outline), *self.arguments]
            return StartedServer(self.vllm, checkpoint.root, arguments)

        key = (self, checkpoint.root.weights_hash, *flags)
        if not spare.reuse(key, start).is_running:
            spare.let_go()
        return VllmEngine(spare.reuse(key, start), checkpoint, outline, tokenizer, max_rows)

    def _memory_flags(self, outline: Any) -> list[str]:
        """vLLM would take nearly all of the GPU, which scorers and other models also need."""
        import torch

        if self.here.device.type != "cuda":
            return []
        torch.cuda.empty_cache()
        free, total = torch.cuda.mem_get_info()
        wanted = 2 * outline.num_parameters() * self.here.dtype.itemsize + 6 * 2**30
        return ["--gpu-memory-utilization", f"{min(wanted, 0.85 * free) / total:.3f}"]


Backend = BuiltIn | VllmAtUrl | StartedVllm
